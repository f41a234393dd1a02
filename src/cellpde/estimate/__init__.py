"""One well's estimate: the trained networks' laws, their bands, and whether the fit can be believed."""
