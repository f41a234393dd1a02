"""Wells to evidence: what the frames say about D and G, and how firmly. No torch."""
