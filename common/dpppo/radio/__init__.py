"""The radio model: snapshots, rates, the score and a simulator."""
