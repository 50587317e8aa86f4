"""Memory that programs write to: graphs and codebooks in SQLite or PostgreSQL."""
