"""The allocation service and its client."""
