"""Import a user's Python file, and find the one class in it that is meant for crosscount."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from .errors import InputError


def import_file(path: Path) -> ModuleType:
    """Execute `path` as a module that can import its siblings. Its exceptions propagate."""
    directory = str(path.resolve().parent)
    if directory not in sys.path:
        # After the standard library, which crosscount needs, and before installed packages that shadow a sibling.
        installed = (index for index, entry in enumerate(sys.path) if Path(entry).name.endswith("-packages"))
        sys.path.insert(next(installed, len(sys.path)), directory)
    name = _choose_module_name(path)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Compiled from source: cached bytecode misses an edit of the same length made within the same second.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def _choose_module_name(path: Path) -> str:
    """Return the stem of `path`, which multiprocessing's children can import, unless it would shadow a module."""
    if path.stem.isidentifier() and path.stem not in sys.modules:
        spec = importlib.util.find_spec(path.stem)
        if spec is not None and spec.origin == str(path.resolve()):
            return path.stem
    return f"crosscount_file_{path.stem.replace('.', '_')}"


def find_defined_subclass[Base](module: ModuleType, base: type[Base]) -> type[Base] | None:
    """Return the one leaf subclass of `base` that `module` defines, or None."""
    defined = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    }
    leaves = [kind for kind in defined if not any(kind in other.__mro__[1:] for other in defined)]
    if len(leaves) > 1:
        names = ", ".join(sorted(kind.__name__ for kind in leaves))
        raise InputError(f"the file defines several {base.__name__} classes ({names}): keep one in each file")
    return leaves[0] if leaves else None
