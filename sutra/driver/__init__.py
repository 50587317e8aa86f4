"""Taking a program through the stages, and running it for a caller."""
