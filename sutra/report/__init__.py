"""Showing reports, in a terminal and as a page."""
