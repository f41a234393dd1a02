"""How well laws predict the frames: noise models, and the likelihood that they give, in blocks."""
