"""Deployment files. They ship in the wheel because `hazecast up --split` runs the same proxy."""
