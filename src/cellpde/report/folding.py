"""A wide figure that folds into a column of its panels on a narrow screen, with no script and no second drawing."""

import re
from base64 import b64encode
from typing import NamedTuple

from cellpde.report.canvas import PANELS, POINTS, WIDTH

FULL = POINTS * WIDTH  # of a figure that fills the page; a narrower one is shown at the same scale


class Folding(NamedTuple):
    uri: str
    style: str  # the figure's shapes, open and folded, for the style sheet to choose from


def folding(svg: str) -> Folding:
    """An image's own media queries see the shape that the page gives it, and show the drawing or its slices."""
    root, marked = re.search(r'<svg [^>]*viewBox="0 0 (\S+) (\S+)"[^>]*>', svg), re.search(rf'id="{PANELS}(\d+)"', svg)
    assert root and marked
    width, height, panels = float(root[1]), float(root[2]), int(marked[1])
    part = width / panels
    slices = "".join(
        f'<svg y="{k / panels:%}" height="{1 / panels:%}" viewBox="{k * part:g} 0 {part:g} {height:g}">'
        '<use href="#drawing"/></svg>'
        for k in range(panels)
    )
    shape = f"max-aspect-ratio: {part:.0f}/{height:.0f}"  # between the open shape and the folded one
    image = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">'
        f"<style>#folded {{display: none}} @media ({shape}) {{ #open {{display: none}} #folded {{display: inline}} }}"
        f'</style><svg id="open" viewBox="0 0 {width:g} {height:g}">'
        f'<g id="drawing">{svg[root.end() : svg.rindex("</svg>")]}</g></svg><g id="folded">{slices}</g></svg>'
    )
    style = f"--open: {width / height:.4f}; --folded: {part / panels / height:.4f}; --share: {width / FULL:.0%}"
    return Folding(data_uri(image), style)


def data_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
