import ast
from graphlib import TopologicalSorter
from pathlib import Path

import cellpde

ROOT = Path(cellpde.__file__).parent


def test_no_package_imports_one_that_imports_it():
    """Imports inside functions count too."""
    uses = {}
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cellpde"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                uses.setdefault(own, set()).update(set(used) - {own})
    order = list(TopologicalSorter(uses).static_order())
    way = ["physics", "likelihood", "binn", "estimate", "symbolic", "analysis", "report", "result", "workflow", "cli"]
    assert [name for name in order if name in way] == way
    assert not uses["simulation"] & set(way[1:])
