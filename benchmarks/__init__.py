"""Measurements beside their peers. Run each as `python -m benchmarks.NAME --help`."""
