"""The equation: its domain, its laws, its terms and the one solver."""
