"""The biologically-informed networks, their loss terms, and their training on Lightning."""
