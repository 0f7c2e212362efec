"""From the bytes of a file to tables of cells, and from cells to numbers and times."""
