"""Records: many labelled fields in one vector, read back all together."""
