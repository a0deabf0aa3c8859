"""Methods compared on the same snapshots."""
