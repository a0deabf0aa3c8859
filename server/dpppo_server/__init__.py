"""The parameter server and the coordinator: Algorithm 1."""
