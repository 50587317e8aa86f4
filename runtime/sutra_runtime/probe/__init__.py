"""The hyperdimensional probe: concepts read out of a language model's residual stream."""
