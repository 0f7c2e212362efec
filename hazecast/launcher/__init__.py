"""`hazecast up`: the whole platform as supervised local processes."""
