"""`hazecast reproduce`: the papers' experiments. The only code that may look past an origin lives here."""
