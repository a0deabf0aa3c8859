"""The cell solver: one AP's best channels and powers, at given prices."""
