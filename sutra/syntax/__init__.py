"""From source text to a syntax tree. Lark's own trees never leave this package."""
