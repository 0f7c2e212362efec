"""The canonical table: its variables, parsing, hourly means and array form."""
