"""Derivative-free minimisers that hand out a batch of points at a time."""
