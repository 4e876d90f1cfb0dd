"""The state of one capture, and the operations from which each library's patches are built."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from types import FrameType
from typing import Any, NoReturn

from .records import CapturedModel, SolveCall, UnsupportedScript
from .stopper import ScriptStopper, replace_attribute


class Interceptor:
    """Records the models that the script `file` builds, and passes the selected one to `on_capture`."""

    def __init__(
        self, file: str, on_capture: Callable[[CapturedModel], Any], solve: int | None, recorder: Any
    ) -> None:
        self.file, self.on_capture, self.solve, self.recorder = file, on_capture, solve, recorder
        self.stopper = ScriptStopper()
        self.undo = ExitStack()
        """Removes the patches."""
        self.is_active = False
        self.models: list[Any] = []
        self.arrays: list[Any] = []
        self.frames: dict[FrameType, None] = {}
        """The frames that declared the arrays. They keep their locals after they return."""
        self._solve_count, self._solve_count_lock = 0, threading.Lock()
        self._thread_state = threading.local()

    @property
    def has_earlier_solves(self) -> bool:
        """Whether a solve that must really run is still to come."""
        return self._solve_count + 1 < (self.solve or 1)

    def patch_functions(self, owner: Any, names: str, replacement: Callable[..., Any]) -> None:
        """Replace the space-separated `names` of `owner`. `replacement` gets the original as its first argument."""

        def wrap_function(original: Callable[..., Any]) -> Callable[..., Any]:
            @wraps(original)
            def call_function(*arguments: Any, **keywords: Any) -> Any:
                if (
                    self.is_active
                    and not self.stopper.is_computing_result
                    and not getattr(self._thread_state, "is_unpatched", False)
                ):
                    return replacement(original, *arguments, **keywords)
                return original(*arguments, **keywords)

            return call_function

        for name in vars(owner).keys() & names.split():
            replace_attribute(self.undo, owner, name, wrap_function(vars(owner)[name]))

    def call_unpatched(self, original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call `original` without the patches, so that the library's internal calls are not the script's."""
        self._thread_state.is_unpatched = True
        try:
            return original(*arguments, **keywords)
        finally:
            self._thread_state.is_unpatched = False

    def record_model(
        self, original: Callable[..., None], model: Any, *arguments: Any, **keywords: Any
    ) -> None:
        original(model, *arguments, **keywords)
        self.models.append(model)

    def intercept_solve(self, capture_call: Callable[..., NoReturn]) -> Callable[..., Any]:
        """Return a replacement that runs the earlier solves, and passes the selected one to `capture_call`."""

        def dispatch_solve(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
            with self._solve_count_lock:
                is_earlier = self.has_earlier_solves and not self.stopper.is_child_process
                self._solve_count += 1
            if is_earlier:
                return self.call_unpatched(original, *arguments, **keywords)
            capture_call(original, *arguments, **keywords)

        return dispatch_solve

    def capture_solve(self, model: Any, call: SolveCall) -> NoReturn:
        frames = [frame for frame in traceback.extract_stack() if frame.filename == self.file]
        location = f", at line {frames[-1].lineno}" if frames else ""
        if self.stopper.is_child_process:  # the order of solves across processes is not reproducible
            self.stopper.fail_from_child_process(
                f"the script solves in a child process{location}: "
                "call that function in the main process, or define model(n)"
            )
        selection = "the first model that the script solves"
        if self.solve not in (None, 1):
            selection = f"the model of the script's solve {self.solve}"
        self._capture_model(model, f"Taking {selection}{location}", call)

    def capture_unsolved_model(self, model: Any, note: str = "") -> NoReturn:
        if self.solve is not None:
            solves = "1 solve" if self._solve_count == 1 else f"{self._solve_count} solves"
            raise UnsupportedScript(f"the script ends after {solves}, so --solve {self.solve} selects none")
        self._capture_model(model, note)

    def _capture_model(self, model: Any, note: str = "", call: SolveCall | None = None) -> NoReturn:
        name_by_id = {
            id(value): name for frame in self.frames for name, value in [*frame.f_locals.items()][::-1]
        }
        declarations = []
        for array in self.arrays:
            elements = list(getattr(array, "flat", [array]))
            is_unpacked = id(array) not in name_by_id and all(
                id(element) in name_by_id for element in elements
            )
            declared_values = elements if is_unpacked else [array]
            declarations += [(name_by_id.get(id(value), ""), value) for value in declared_values]
        other_models = [other_model for other_model in self.models if other_model is not model]
        call_sites = self.recorder.list_call_sites(model) if self.recorder else ()
        self.stopper.stop_script(
            lambda: self.on_capture(CapturedModel(model, note, declarations, other_models, call, call_sites))
        )
