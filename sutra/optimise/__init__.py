"""Exact rewrites of the IR: a program gives the same values, prints and faults without them."""
