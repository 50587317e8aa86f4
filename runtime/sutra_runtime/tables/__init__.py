"""Tables: searching their rows field by field, and linking the rows of two."""
