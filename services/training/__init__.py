"""Training jobs, their trials, and the model versions that they produce."""
