"""Where cells can be in a well: walls, round wells and gaps between tiles, told apart from fronts."""
