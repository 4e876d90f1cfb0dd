"""The native tools, each imported on first use."""

lazy import pkgutil

from .base import NativeSolver

NATIVE = "native"
TOOLS = {
    "minizinc": "minizinc:MiniZinc",
    "xcsp3": "ace:Ace",
    "ortools": "libraries:OrTools",
    "cpmpy": "libraries:CPMpy",
    "python-constraint": "libraries:PythonConstraint",
}
"""By `Origin.tool`, each class as `module:Class` relative to this package."""


def load_tool_class(tool: str) -> type[NativeSolver]:
    return pkgutil.resolve_name(f"{__package__}.{TOOLS[tool]}")
