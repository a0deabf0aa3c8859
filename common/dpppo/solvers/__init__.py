"""Allocation methods. All but the simplest set prices for one cell solver."""
