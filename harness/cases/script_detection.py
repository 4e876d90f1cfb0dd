"""Decide from its syntax tree, without running it, whether a Python file is a model.

It is one if a call that constructs a model is reachable from its top-level statements or from its `model(n)`, through
the definitions in the file and in the modules of its directory. Names are resolved without regard to scope.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...problems import InputError
from ...problems.file_io import read_bytes

MAX_SCRIPT_BYTES = 5_000_000
_CONSTRUCTOR = re.compile(
    r"ortools\.sat\.python\.cp_model\.CpModel"
    r"|cpmpy\.(\w+\.)*(Model|Model\.from_file|SolverLookup\.get|CPM_\w+)"
    r"|constraint\.(problem\.)?Problem"
)
_MAX_NAME_PARTS = 12  # ends cyclic imports
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Module:
    """The top-level statements and the name bindings of the file at `path`."""

    def __init__(self, path: Path, package: str) -> None:
        """Parse the file. `package` is the dotted name that its relative imports start from."""
        self.statements: list[ast.AST] = []
        self.definitions: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.imports: defaultdict[str, list[str]] = defaultdict(list)
        """The qualified names that each local name is bound to. Under `*`, the modules of the star imports."""
        tree = _parse_file(path)
        self._add_statements(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.imports[alias.asname or name].append(name)
            elif isinstance(node, ast.ImportFrom):
                parents = package.rsplit(".", node.level - 1)[0] if node.level else ""
                for alias in node.names:
                    parts = filter(None, [parents, node.module, alias.name.strip("*")])
                    self.imports[alias.asname or alias.name].append(".".join(parts))

    def _add_statements(self, parent: ast.AST) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, _Definition):
                self.definitions[node.name].append(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
                self.statements.append(node.value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in target.elts if isinstance(target, ast.Tuple) else [target]:
                        if isinstance(name, ast.Name):
                            self.definitions[name.id].append(node.value)
            elif isinstance(node, ast.expr):
                self.statements.append(node)
            else:
                self._add_statements(node)


def get_skip_reason(path: Path) -> str:
    """Return why the Python file at `path` must not run as a model, or "" if it builds one."""
    try:
        script = _Module(path, "")
        if _ConstructorSearch(path.resolve().parent).is_reachable_from(script):
            return ""
    except InputError as error:
        return str(error)
    except RecursionError:
        return "the script is nested too deeply to analyse"
    return "no call that builds a CP-SAT, CPMpy or python-constraint model is reachable from the top level or model(n)"


class _ConstructorSearch:
    """A depth-first search for one script, whose local modules are in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._modules: dict[str, _Module | None] = {}
        self._visited: set[tuple[_Module, str, bool]] = set()

    def is_reachable_from(self, script: _Module) -> bool:
        return any(self._search_node(script, node) for node in script.statements) or self._search_local_name(
            script, "model", is_called=False
        )

    def _search_node(self, module: _Module, node: ast.AST) -> bool:
        return any(self._search_local_name(module, *reference) for reference in _iterate_references(node))

    def _search_local_name(self, module: _Module, dotted_name: str, is_called: bool) -> bool:
        if (module, dotted_name, is_called) in self._visited or dotted_name.count(".") > _MAX_NAME_PARTS:
            return False
        self._visited.add((module, dotted_name, is_called))
        name, dot, attributes = dotted_name.partition(".")
        for node in module.definitions.get(name, ()):
            if alias := _get_dotted_name(node):
                is_found = self._search_local_name(module, alias + dot + attributes, is_called)
            else:
                is_found = self._search_node(module, node)
            if is_found:
                return True
        qualified_names = [target + dot + attributes for target in module.imports.get(name, ())]
        if not qualified_names and name not in module.definitions:
            qualified_names = [f"{target}.{dotted_name}" for target in module.imports.get("*", ())]
        return any(
            self._search_qualified_name(qualified_name, is_called) for qualified_name in qualified_names
        )

    def _search_qualified_name(self, qualified_name: str, is_called: bool) -> bool:
        parts = qualified_name.split(".")
        for length in range(len(parts) - 1, 0, -1):
            if module := self._load_module(".".join(parts[:length])):
                return self._search_local_name(module, ".".join(parts[length:]), is_called)
        return is_called and _CONSTRUCTOR.fullmatch(qualified_name) is not None

    def _load_module(self, name: str) -> _Module | None:
        """Return None unless `name` is a module of the directory that can be parsed."""
        if name not in self._modules:
            self._modules[name] = None
            base = self._directory.joinpath(*name.split("."))
            for path, package in (
                (base.with_suffix(".py"), name.rpartition(".")[0]),
                (base / "__init__.py", name),
            ):
                with suppress(InputError):
                    if path.is_file():
                        self._modules[name] = _Module(path, package)
        return self._modules[name]


def _iterate_references(root: ast.AST) -> Iterator[tuple[str, bool]]:
    """Yield each dotted name that `root` reads, and whether it is called. A base class counts as called."""
    stack = [(root, False)]
    while stack:
        node, is_called = stack.pop()
        if name := _get_dotted_name(node):
            yield name, is_called
            continue
        callees = [node.func] if isinstance(node, ast.Call) else getattr(node, "bases", [])
        annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
        stack += [
            (child, child in callees) for child in ast.iter_child_nodes(node) if child not in annotations
        ]


def _get_dotted_name(node: ast.AST) -> str:
    """Return "" unless `node` reads a name such as `a` or `a.b.c`."""
    if isinstance(node, ast.Attribute) and (owner := _get_dotted_name(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) else ""


def _parse_file(path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_bytes(path, MAX_SCRIPT_BYTES), path.name)
    except (SyntaxError, ValueError, MemoryError) as error:
        raise InputError(f"the script cannot be parsed: {error}") from None
