"""The memory tier: codebooks, graphs, and the searches over them."""
