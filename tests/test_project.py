"""Test the structure of the source: its layers, the independence of the solvers, and the wheel."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from crosscount.solvers.registry import BUILT_INS

LAYERS = ["problems", "solvers", "harness", "reports", "cli"]
# Modules and members of `problems` that verify answers. A solver that used one would not be an independent check.
VERIFICATION_NAMES = {
    "known_counts",
    "reference_counts",
    "get_reference_counts",
    "catalogue",
    "CATALOGUE",
    "find_problem",
    "allows",
    "is_solution",
    "is_satisfied",
    "find_conflicts",
}
FAMILY_MODULES = {
    "crosscount.solvers." + built_in.source.removesuffix(".py").replace("/", ".")
    for built_in in BUILT_INS.values()
} | {"crosscount.solvers.native"}
# `native` runs a model as written, so of the formats it may use only what starts a script or a tool.
FORMAT_MODULES_OF_NATIVE = {
    "crosscount.problems.formats.scripts.capture",
    "crosscount.problems.formats.scripts.write_isolation",
}


@pytest.fixture(scope="module")
def syntax_trees(root):
    """Map the name of each module to its syntax tree. A package is named `package.__init__`."""
    return {
        ".".join(["crosscount", *path.relative_to(root).with_suffix("").parts]): ast.parse(path.read_bytes())
        for layer in LAYERS
        for path in (root / layer).rglob("*.py")
    }


@cache
def list_imports(tree, module):
    """Return the qualified names that `module` imports from crosscount, also inside functions."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names.update(f"{base}.{alias.name}" for alias in node.names)
    return {name for name in names if name.startswith("crosscount.")}


def is_inside(name, package):
    return f"{name}.".startswith(f"{package}.")


def find_upward_imports(tree, module):
    allowed_layers = LAYERS[: LAYERS.index(module.split(".")[1]) + 1]
    return {name for name in list_imports(tree, module) if name.split(".")[1] not in allowed_layers}


def find_forbidden_dependencies(tree, module):
    """Return the names in `module` of `solvers` that would keep it from being an independent check."""
    imports = list_imports(tree, module) - {"crosscount.solvers.native.NATIVE"}  # only its name
    used_names = {word for name in imports for word in name.split(".")}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Constant):
            used_names.add(node.attr if isinstance(node, ast.Attribute) else node.value)
    forbidden_packages = {family for family in FAMILY_MODULES if not is_inside(module, family)}
    if is_inside(module, "crosscount.solvers.specs"):  # it loads every solver, and solves nothing
        forbidden_packages.clear()
    if is_inside(module, "crosscount.solvers.native"):
        forbidden_packages |= {
            "crosscount.problems.encodings",
            "crosscount.problems.formats",
            "crosscount.problems.lowering",
        }
        imports = {
            name
            for name in imports
            if not any(is_inside(name, shared) for shared in FORMAT_MODULES_OF_NATIVE)
        }
    forbidden_imports = {
        name for name in imports if any(is_inside(name, package) for package in forbidden_packages)
    }
    return (used_names & VERIFICATION_NAMES) | forbidden_imports


def test_no_module_imports_a_higher_layer(syntax_trees):
    for module, tree in syntax_trees.items():
        assert not find_upward_imports(tree, module), module


@pytest.mark.parametrize(
    "source", ["from ..harness import check", "from crosscount.harness import check", "import crosscount.cli"]
)
def test_an_upward_import_is_detected(source):
    assert find_upward_imports(ast.parse(source), "crosscount.solvers.solver")


def test_solvers_are_independent(syntax_trees):
    for module, tree in syntax_trees.items():
        if is_inside(module, "crosscount.solvers"):
            assert not find_forbidden_dependencies(tree, module), module


def test_each_forbidden_name_exists(syntax_trees):
    """A renamed module or member would otherwise be unchecked."""
    defined_names = set()
    for module, tree in syntax_trees.items():
        if is_inside(module, "crosscount.problems"):
            defined_names.update(module.split("."))
            for node in ast.walk(tree):
                if isinstance(node, ast.FunctionDef):
                    defined_names.add(node.name)
                elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    defined_names.add(node.id)
    assert not VERIFICATION_NAMES - defined_names
    assert all(any(is_inside(module, family) for module in syntax_trees) for family in FAMILY_MODULES)


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("sweep", "problem.known_counts[8]"),
        ("sweep", "instance.allows(values)"),
        ("sweep", "getattr(instance, 'allows')"),
        ("sweep", "from ...problems.catalogue import queens"),
        ("sweep", "from ..backtracking.solver import Backtracking"),
        ("sweep", "from .. import halves"),
        ("sweep", "from .. import native"),
        ("sweep", "import crosscount.solvers.reference.bitmask"),
        ("adapters.cpsat", "from ..sat import blocking"),
        ("native", "from ..adapters.cpsat import CpSat"),
        ("native", "from ...problems.formats.flatzinc import parser"),
    ],
)
def test_a_forbidden_dependency_is_detected(package, source):
    assert find_forbidden_dependencies(ast.parse(source), f"crosscount.solvers.{package}.solver")


def test_there_is_no_import_cycle(syntax_trees):
    """Check the modules, and the packages inside each layer."""
    module_graph, package_graph = defaultdict(set), defaultdict(set)
    for module, tree in syntax_trees.items():
        for name in list_imports(tree, module):
            parent = name.rpartition(".")[0]
            candidates = name, f"{name}.__init__", parent, f"{parent}.__init__"
            target = next(candidate for candidate in candidates if candidate in syntax_trees)
            module_graph[module].add(target)
            importer, imported = (tuple(path.split(".")[1:-1][:2]) for path in (module, target))
            if len(importer) == len(imported) == 2 and importer != imported:
                package_graph[importer].add(imported)
    assert ("harness", "isolation") in package_graph["harness", "workers"]
    for graph in (module_graph, package_graph):
        TopologicalSorter(graph).prepare()


def test_package_files_only_export(syntax_trees):
    for module, tree in syntax_trees.items():
        if module.endswith(".__init__"):
            assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in ast.walk(tree)), (
                module
            )


def test_the_changelog_has_the_notes_of_this_version(root):
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"^## (\d.*)", (root / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == version


@pytest.mark.integration
def test_the_wheel_adds_only_crosscount_and_runs_elsewhere(root):
    for layer in LAYERS:
        shutil.copytree(
            root / layer, Path("source", layer), ignore=shutil.ignore_patterns("__pycache__", "sample")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, "source")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", ".", "source"], check=True
    )
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        assert {re.sub(r"-.*", "", name.split("/")[0]) for name in wheel.namelist()} == {"crosscount"}
        source_files = {
            f"crosscount/{path.relative_to('source')}"
            for layer in LAYERS
            for path in Path("source", layer).rglob("*")
            if path.is_file()
        }
        assert not source_files - set(wheel.namelist())
        wheel.extractall("site é")
    script = """
import sys; sys.path.insert(0, "site é")
from crosscount import cli
assert "site é" in cli.__file__
sys.exit(cli.main(["bench", "-n", "5", "-s", "bitmask"]) or cli.main(["new", "fresh"]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
