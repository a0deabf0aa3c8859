"""Yardsticks: two simple methods, the exact optimum of a small cell, and OMA."""
