"""Cells take turns at the cell solver, at prices that a formula sets."""
