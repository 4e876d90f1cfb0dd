"""The solvers that send their searches to a library's server."""

import pickle
import sys
from collections.abc import Callable, Generator, Iterator
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from ....problems import Instance, Solution
from ....problems.domains import get_domain_runs
from ....problems.formats.scripts import capture, write_isolation
from ....problems.interpreters import resolve_interpreter
from ...engine_support.cpsat_parameters import find_cpmpy_hazard, find_hazard, list_safe_parameters
from ...engine_support.families import get_cpmpy_family
from ...engine_support.libraries.client import acquire_server, read_count
from ...projection import enumerate_projected
from ...runtime.context import get_seed, report_configuration
from ...solver import OptionChoices
from ..base import NativeSolver, get_origin, get_restricted_domains, needs_projection

RESTART_COST = 200  # the time to start a search, in units of the time to enumerate one solution


class _LibrarySolver(NativeSolver):
    def __init__(self, python: str | None = None, **options: Any) -> None:
        """Start the library in the interpreter `python`, by default this one. Pass `options` to the engine."""
        self.python = sys.executable if python is None else resolve_interpreter(str(python))
        self.options = options
        with acquire_server(self.python, self.tool, options) as server:
            self.version, self.is_seeded = server.description, server.is_seeded

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        if not needs_projection(instance):
            return self._run_search(instance)
        # A projection runs many searches with one configuration.
        search = partial(self._run_search, on_configuration=cache(report_configuration))
        return (
            solution[: instance.counted] for solution in enumerate_projected(search, instance, RESTART_COST)
        )

    def count(self, instance: Instance) -> int:
        if needs_projection(instance):
            return super().count(instance)
        return read_count(self._run_search(instance, streams=False))

    def satisfy(self, instance: Instance) -> Iterator[Solution]:
        return (solution[: instance.counted] for solution in self._run_search(instance, "exists"))

    def _run_search(
        self,
        instance: Instance,
        question: str = "count",
        streams: bool = True,
        on_configuration: Callable[[str], None] = report_configuration,
    ) -> Generator[Solution, None, int]:
        """Yield the values of all the user's variables if `streams`, and return the number of solutions."""
        if not all(instance.domains):
            return 0
        request = {**_build_request(instance), "question": question, "streams": streams}
        with acquire_server(self.python, self.tool, self.options) as server:
            return (yield from server.run_search(request, on_configuration))


class _OptimisingLibrarySolver(_LibrarySolver):
    def optimise(self, instance: Instance) -> Iterator[Solution]:
        return (solution[: instance.counted] for solution in self._run_search(instance, "optimum"))


class OrTools(_OptimisingLibrarySolver):
    tool, family = "ortools", "cpsat"

    def __init__(self, python: str | None = None, **parameters: Any) -> None:
        super().__init__(python, **parameters)
        self.hazard = find_hazard(parameters)

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return list_safe_parameters(is_counting, self.options)


class CPMpy(_OptimisingLibrarySolver):
    tool = "cpmpy"

    def __init__(self, python: str | None = None, solver: str = "ortools", **options: Any) -> None:
        super().__init__(python, solver=solver, **options)
        self.family = get_cpmpy_family(solver)
        if solver == "ortools":
            self.hazard = find_cpmpy_hazard(options)

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return list_safe_parameters(is_counting, self.options) if self.options["solver"] == "ortools" else {}


class PythonConstraint(_LibrarySolver):
    tool, family = "python-constraint", "python-constraint"


def _build_request(instance: Instance) -> dict[str, Any]:
    origin, restricted_domains = get_origin(instance), get_restricted_domains(instance)
    payload, script = pickle.loads(origin.payload), origin.source.path
    handles = (handle for name in instance.names for handle in payload["handles"][name.name])
    return {
        "original": payload["original"],
        "version": payload["version"],
        "call": pickle.loads(origin.call) if origin.call else None,
        "variables": [
            (
                handle,
                list(get_domain_runs(restricted_domains[index])) if index in restricted_domains else None,
            )
            for index, handle in enumerate(handles)
        ],
        "script": str(script.expanduser().absolute()) if script and script.suffix.lower() == ".py" else None,
        "n": origin.source.function_size,
        "arguments": origin.source.expand_arguments(),
        "solve": origin.source.solve,
        "seed": get_seed(),
        "python": payload.get("python", tuple(sys.version_info[:2])),
        "capture": capture.__file__,
        "write_isolation": write_isolation.__file__,
        "cloudpickle": getattr(find_spec("cloudpickle"), "origin", None),
    }
