import ast
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import quiredist as qd

ROOT = Path(__file__).parents[1]


def imported(path):
    """Wherever in the file the import stands."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if (ROOT / f"{inner.replace('.', '/')}.py").exists() else node.module


def test_no_import_cycle_even_inside_functions():
    graph = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): set(
            imported(path)
        )
        for path in (ROOT / "quiredist").rglob("*.py")
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # raises on a cycle


def test_folders_stay_small():
    folders = {path.parent for path in (ROOT / "quiredist").rglob("*.py")}
    assert [folder for folder in folders if len(list(folder.glob("*.py"))) > 15] == []


def test_tests_do_not_import_scripts():
    names = {name for path in (ROOT / "tests").rglob("*.py") for name in imported(path)}
    assert not [name for name in names if name.partition(".")[0] == "scripts"]


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("quiredist", qd.__all__),
        ("quiredist.solvers.lasso", ["lasso_path", "ProductDesign"]),
        ("quiredist.solvers.products", ["ProductDesign"]),
        ("quiredist.solvers.group_lasso", ["group_lasso_path", "Groups"]),
        ("quiredist.solvers.groups", ["Groups"]),
        ("quiredist.scores.pair_score", ["PairScore"]),
    ],
)
def test_promised_names(module, names):
    assert all(hasattr(import_module(module), name) for name in names)
