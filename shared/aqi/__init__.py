"""Air-quality indices, as tables over one engine."""
