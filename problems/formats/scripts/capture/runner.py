"""Run a script as the interpreter would, with its libraries patched."""

from __future__ import annotations

import inspect
import random
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .interceptor import Interceptor
from .library_patches import PatchingFinder
from .records import CapturedModel, UnsupportedScript


def capture_model(
    path: Path,
    code: bytes,
    n: int | None,
    on_capture: Callable[[CapturedModel], Any],
    arguments: Sequence[str] = (),
    solve: int | None = None,
    recorder: Any = None,
) -> Any:
    """Run `code` as the script `path`, and return the result of `on_capture`, called before the model can change.

    `arguments` is the script's `sys.argv[1:]`. `solve` selects a solve, counted from 1. `recorder` is a
    `ConstraintRecorder`, if the capture needs call sites.
    """
    interceptor = Interceptor(str(path), on_capture, solve, recorder)
    module = ModuleType("__main__" if n is None else "__model__")
    module.__file__ = str(path)

    def execute_script() -> NoReturn:
        interceptor.is_active = n is None
        try:
            exec(compile(code, str(path), "exec", dont_inherit=True), vars(module))
        except SystemExit as exit_request:
            if exit_request.code:
                raise
        _capture_after_exit(interceptor, vars(module), n)

    with _use_script_environment(path, module, arguments), interceptor.undo:
        PatchingFinder(interceptor).install()
        return interceptor.stopper.run_script(execute_script)


@contextmanager
def _use_script_environment(path: Path, module: ModuleType, arguments: Sequence[str]) -> Generator[None]:
    directory, previous_modules = path.resolve().parent, dict(sys.modules)
    previous_argv, search_path = sys.argv, list(sys.path)
    sys.argv, sys.modules[module.__name__] = [str(path), *arguments], module
    sys.path.insert(0, str(directory))
    random.seed(0)  # so that it builds the same model each time that it is run
    try:
        yield
    finally:
        sys.argv, sys.path[:] = previous_argv, search_path
        # Another script may have sibling modules with the same names.
        for name in sys.modules.keys() - previous_modules.keys():
            if (directory / f"{name}.py").exists() or name == module.__name__:
                del sys.modules[name]
        sys.modules["__main__"] = previous_modules["__main__"]


def _capture_after_exit(interceptor: Interceptor, namespace: dict[str, Any], n: int | None) -> NoReturn:
    """Capture a model from the global `namespace` of a script that ended without solving one."""
    interceptor.stopper.join_script_workers()
    function = namespace.get("model") if inspect.isfunction(namespace.get("model")) else None
    if n is not None:
        if function is None:
            raise UnsupportedScript(f"the script defines no function model(n), so it takes no N (N={n})")
        interceptor.is_active = True
        interceptor.capture_unsolved_model(_extract_model(function(n), interceptor.models))
    if interceptor.models:
        description = (
            f"the last of the {len(interceptor.models)}" if len(interceptor.models) > 1 else "the one"
        )
        interceptor.capture_unsolved_model(
            interceptor.models[-1], f"The script solves no model: taking {description} that it builds"
        )
    if function is None:
        raise UnsupportedScript(
            "the script builds no OR-Tools CpModel, CPMpy Model or python-constraint Problem, "
            "and defines no model(n)"
        )
    try:
        inspect.signature(function).bind()
    except TypeError:
        raise UnsupportedScript("the script defines model(n): give a size with -n") from None
    interceptor.capture_unsolved_model(_extract_model(function(), interceptor.models))


def _extract_model(result: Any, created_models: list[Any]) -> Any:
    """Return the model in `result`, which may be a tuple that also holds variables."""
    items = result if isinstance(result, tuple) else ()
    models = [item for item in items if any(item is model for model in created_models)]
    return models[0] if len(models) == 1 else result
