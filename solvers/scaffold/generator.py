"""`new`: write a small working plugin package, with its test."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from ...problems import InputError
from ...problems.errors import format_truncated
from ..registry import list_solver_names


def write_plugin(name: str, parent: Path = Path()) -> Path:
    """Create the directory `name` in `parent`, and return the path of the solver module in it."""
    module = name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z](?:[A-Za-z0-9_-]{0,60}[A-Za-z0-9])?", name):
        raise InputError(
            f"{format_truncated(name)} is not a valid package name: use letters, digits and hyphens, "
            f"and start with a letter"
        )
    directory = parent / name
    if directory.exists():
        raise InputError(f"{directory} already exists, and was not modified")
    is_reserved = keyword.iskeyword(module) or module in sys.stdlib_module_names or find_spec(module)
    if is_reserved or name in (*list_solver_names(), "all"):
        raise InputError(f"the name {name} is already used by a solver or a Python module: choose another")
    class_name = "".join(word.capitalize() for word in module.split("_")).removesuffix("Solver") + "Solver"
    substitutions = {
        "name": name,
        "module": module,
        "class_name": "MySolver" if class_name == "Solver" else class_name,
    }
    templates_by_file = {"pyproject.toml": "pyproject", f"{module}.py": "solver", f"test_{module}.py": "test"}
    try:
        directory.mkdir()
        for file_name, template in templates_by_file.items():
            text = Path(__file__).with_name("templates").joinpath(f"{template}.txt").read_text("utf-8")
            (directory / file_name).write_text(Template(text).substitute(substitutions), "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {directory}: {error.strerror}") from None
    return directory / f"{module}.py"
