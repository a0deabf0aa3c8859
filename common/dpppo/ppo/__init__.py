"""The mathematics of PPO, with no knowledge of radio or of gRPC."""
