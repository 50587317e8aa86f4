"""Run-time values, and the plain values and text that users see of them."""
