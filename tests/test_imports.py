"""No two parts of the package depend on each other, even through imports inside functions."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "python/harken"


def test_the_package_has_no_import_cycle():
    parts = {path.stem for path in PACKAGE.iterdir()} - {"__init__"}
    needs = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        own = Path(path.relative_to(PACKAGE).parts[0]).stem
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in node.names:
                    top, *rest = f"{getattr(node, 'module', '')}.{name.name}".strip(".").split(".")
                    if top == "harken":
                        needs[own] |= {rest[0] if rest and rest[0] in parts else "__init__"} - {own}
    assert "model" in needs["__init__"]
    graphlib.TopologicalSorter(needs).prepare()
