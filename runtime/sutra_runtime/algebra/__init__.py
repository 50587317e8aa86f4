"""The algebraic tier: binding, bundling and geometry."""
