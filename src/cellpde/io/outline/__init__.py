"""Where cells can be in a well: walls, round wells and gaps between tiles, told apart from fronts."""

from cellpde.io.outline.crop import cropped
from cellpde.io.outline.find import find_outline
from cellpde.io.outline.record import Circle, Mask, Outline, Strip

__all__ = ["Circle", "Mask", "Outline", "Strip", "cropped", "find_outline"]
