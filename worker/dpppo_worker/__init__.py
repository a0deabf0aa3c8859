"""Rollouts and gradients: Algorithm 2."""
