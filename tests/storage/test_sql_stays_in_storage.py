"""Another back end must be able to replace `storage` without a change to any other package."""

import ast
import re
from pathlib import Path

import hippocampus

ROOT = Path(hippocampus.__file__).parent
SQL = re.compile(
    r"^\s*(?:select\s.*\bfrom\s|insert\s+(?:or\s+\w+\s+)?into\s|update\s+\w+\s+set\s"
    r"|delete\s+from\s+\w+(?:\s+where|\s*$)|create\s+(?:\w+\s+)?(?:table|index)\s|pragma\s)",
    re.IGNORECASE | re.DOTALL,
)


def holds_sql(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return any(
        isinstance(node, ast.Constant) and node not in docstrings and SQL.match(str(node.value))
        for node in nodes
    )


def test_no_other_package_holds_the_stores_sql():
    found = {path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py") if holds_sql(path)}

    assert (
        "storage/search_index/sqlite/index.py" in found
    )  # Otherwise the last line proves nothing.
    # `openclaw` reads the host's databases, which are not the store.
    assert {name for name in found if not name.startswith(("storage/", "openclaw/"))} == set()
