"""The evaluator: runs IR over a batch of rows at once."""
