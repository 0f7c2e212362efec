"""Splitting a series into modes: VMD, EMD, EEMD and CEEMDAN."""
