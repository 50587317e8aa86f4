"""Validation: whether a substrate can be trusted, measured through the runtime itself."""
