"""PostgreSQL: the connection, and the tables and queries that more than one service reads."""
