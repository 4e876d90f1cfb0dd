"""Any MiniZinc solver, Gecode by default, through the `minizinc` program."""

import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

from ...problems import InputError, Instance, Solution
from ...problems.formats.minizinc.constraint_writer import NATIVE, REIFIED
from ...problems.formats.minizinc.solver_input import iterate_items
from ...problems.lowering import Capacity
from ..engine_support.minizinc import MiniZincEngine
from ..engine_support.parsers.flatzinc import parse_arrays
from ..lowering_solver import LoweringSolver
from ..optimisation import lower_for_engine, run_engine_optimiser
from ..solver import OptionChoices
from ..takes import Takes

SEARCHES = ("first_fail", "input_order", "dom_w_deg", "most_constrained", "smallest")
CONSISTENCIES = {"default": "", "bounds": ":: bounds", "domain": ":: domain"}


class MiniZinc(LoweringSolver):
    takes = Takes(NATIVE, REIFIED, capacity=Capacity(magnitude=10**9))
    restart_cost = 3000

    def __init__(
        self, solver: str = "gecode", search: str = "first_fail", consistency: str = "default", **options: Any
    ) -> None:
        if search not in SEARCHES:
            raise InputError(f"minizinc: search must be one of {', '.join(SEARCHES)}, not {search!r}")
        if consistency not in tuple(CONSISTENCIES):
            raise InputError(
                f"minizinc: consistency must be one of {', '.join(CONSISTENCIES)}, not {consistency!r}"
            )
        self.engine = MiniZincEngine(str(solver), **options)
        self.search, self.consistency = search, CONSISTENCIES[consistency]
        self.family, self.version = self.engine.family, self.engine.version
        self.is_seeded, self.hazard = self.engine.is_seeded, self.engine.hazard

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        engine_options = self.engine.declared_flags.list_safe_options(is_counting)
        return {**engine_options, "search": SEARCHES, "consistency": tuple(CONSISTENCIES)}

    def count_lowered(self, instance: Instance) -> int:
        return sum(1 for _ in self._iterate_solution_texts(instance.replace_unvalidated(objective=None)))

    def enumerate_lowered(self, instance: Instance) -> Generator[Solution]:
        return self._iterate_solutions(instance.replace_unvalidated(objective=None))

    def optimise(self, instance: Instance) -> Generator[Solution]:
        return run_engine_optimiser(self, self._iterate_solutions, instance)

    def build_flatzinc(self, instance: Instance) -> str:
        """Return the FlatZinc that the engine gets for `instance`, which has no empty domain."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            model = self._write_model(lower_for_engine(self, instance), Path(temporary_directory))
            flat_path = model.with_suffix(".fzn")
            self.engine.library.compile_model("--no-output-ozn", "--fzn", flat_path, model)
            return flat_path.read_text(encoding="utf-8")

    def _iterate_solutions(self, instance: Instance) -> Generator[Solution]:
        return (tuple(parse_arrays(text)["x"][:-1]) for text in self._iterate_solution_texts(instance))

    def _iterate_solution_texts(self, instance: Instance) -> Generator[str]:
        if not all(instance.domains):
            return
        with tempfile.TemporaryDirectory() as temporary_directory:
            model = self._write_model(instance, Path(temporary_directory))
            yield from self.engine.iterate_solution_texts(model, instance.objective is not None)

    def _write_model(self, instance: Instance, directory: Path) -> Path:
        path = directory / "model.mzn"
        path.write_text("\n".join(iterate_items(instance, self.search, self.consistency)), encoding="ascii")
        return path
