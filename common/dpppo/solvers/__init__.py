"""Allocation methods. `allocation.py` is the way in, and all but the simplest end in one cell solver."""
