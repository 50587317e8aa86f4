"""What is worked out from a whole graph: its paths, its missing edges, and questions about it."""
