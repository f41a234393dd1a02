"""The networks and their loss terms, in plain PyTorch."""
