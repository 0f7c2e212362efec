"""The AQI, grey relational analysis, and the datasets that training starts from."""
