"""The intermediate representation, which the checker emits and the evaluator runs."""
