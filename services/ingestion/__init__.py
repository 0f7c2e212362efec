"""Networks, stations and readings."""
