"""Training and running forecast models on arrays."""
