"""Closed forms to answers: bands, verdicts, forward solves, the check on the model, and pooling."""
