"""The `cpmpy` solver: sends each lowered model, as a script, to the server that runs CPMpy."""

import sys
from collections.abc import Generator
from typing import Any

from ....problems import InputError, Instance, Solution
from ....problems.interpreters import resolve_interpreter
from ...engine_support.cpsat_parameters import find_cpmpy_hazard, list_safe_parameters
from ...engine_support.families import get_cpmpy_family
from ...engine_support.libraries.client import acquire_server, read_count
from ...lowering_solver import LoweringSolver
from ...optimisation import lower_for_engine, run_engine_optimiser
from ...runtime.context import get_seed, report_configuration
from ...solver import LimitReached, OptionChoices
from .encodings import ENCODINGS, Encoding
from .script import ScriptWriter


class CPMpy(LoweringSolver):
    restart_cost = 200

    def __init__(self, solver: str = "ortools", python: str | None = None, **options: Any) -> None:
        """Start CPMpy's back end `solver` in the interpreter `python`, by default this one, with `options`."""
        self.backend = str(solver)
        self.python = sys.executable if python is None else resolve_interpreter(str(python))
        self._encoding = ENCODINGS.get(self.backend.partition(":")[0], Encoding())
        self.options = {**self._encoding.default_options, **options}
        """What the back end receives: the user's options, over those that make it exact."""
        with self._acquire_server() as server:
            self.version, self.is_seeded = server.description, server.is_seeded
            self._global_constraints = server.global_constraints
        self.family = get_cpmpy_family(self.backend)
        self.takes = self._encoding.build_takes(self._global_constraints)
        if self.backend == "ortools":
            self.hazard = find_cpmpy_hazard(options)
        elif options:
            self._validate_options()

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        if self.backend == "ortools":
            return list_safe_parameters(is_counting, self.options)
        return {"presolve": ("on", "off")} if self.backend == "highs" else {}

    def enumerate_lowered(self, instance: Instance) -> Generator[Solution, None, int]:
        return self._run_search(instance.replace_unvalidated(objective=None), "count")

    def count_lowered(self, instance: Instance) -> int:
        return read_count(
            self._run_search(instance.replace_unvalidated(objective=None), "count", streams=False)
        )

    def satisfy(self, instance: Instance) -> Generator[Solution]:
        return self.optimise(instance.replace_unvalidated(objective=None))

    def optimise(self, instance: Instance) -> Generator[Solution]:
        question = "exists" if instance.objective is None else "optimum"

        def run_search(lowered_instance: Instance) -> Generator[Solution]:
            yield from self._run_search(lowered_instance, question)

        return run_engine_optimiser(self, run_search, instance)

    def format_script(self, instance: Instance) -> str:
        """Return the script that builds the back end's `model` of `instance`, with its objective if it has one.

        The list `x` starts with the variables of `instance`. The script does not solve the model.
        """
        lowered_instance = lower_for_engine(self, instance)
        if not all(lowered_instance.domains):
            raise InputError("CPMpy cannot declare a variable with an empty domain")
        return self._write_script(lowered_instance).text

    def _write_script(self, lowered_instance: Instance) -> ScriptWriter:
        return ScriptWriter(lowered_instance, self._global_constraints, self._encoding.max_span)

    def _run_search(
        self, instance: Instance, question: str, streams: bool = True
    ) -> Generator[Solution, None, int]:
        """Yield the solutions of the lowered `instance` if `streams`, and return their number."""
        if not all(instance.domains):
            return 0
        script = self._write_script(instance)
        request = {
            "generated_script": script.text,
            "variables": [(handle, None) for handle in script.handles],
            "projected_count": None if self._encoding.has_enumeration else instance.counted,
            "question": question,
            "streams": streams,
            "seed": get_seed(),
        }
        with self._acquire_server() as server:
            return (yield from server.run_search(request, report_configuration))

    def _validate_options(self) -> None:
        """Raise InputError if the back end rejects its options, which CPMpy only passes on when it solves."""
        try:
            list(self.satisfy(Instance("", 0, ((0, 1, 2),))))
        except LimitReached:
            pass
        except RuntimeError as error:
            raise InputError(f"{self.backend} rejects the options {self.options}: {error}") from None

    def _acquire_server(self) -> Any:
        return acquire_server(self.python, "cpmpy", {"solver": self.backend, **self.options})
