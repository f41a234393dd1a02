"""Wells to trained networks, on Lightning."""
