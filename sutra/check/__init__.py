"""The checker: types a syntax tree and turns it into IR, in one walk. It loads no model."""
