"""Substrates: frozen embedders, and the spaces that their vectors live in."""
