"""The command line, and the launcher that puts the services together."""
