"""VMD and the EMD family, for users and for training."""
