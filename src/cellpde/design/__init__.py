"""The next experiment, from what a result has learned."""
