"""Rules, their episodes, and the delivery of messages about them."""
