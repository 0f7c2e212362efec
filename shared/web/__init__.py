"""What every service's HTTP side shares: the app, keys, errors, paging and calls to other services."""
