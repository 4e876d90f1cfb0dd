"""Choco, with the model serialized as XCSP3."""

import os
from collections.abc import Generator
from functools import cached_property

from ...problems import InputError, Instance, Solution
from ...problems.nodes import Cumulative
from ..engine_support.choco_main import MAIN_CLASS, compile_main_class
from ..engine_support.java import JAVA, JVM_RESTART_COST, find_bundled_jar
from ..programs.exchange_formats import load_exchange_format
from ..programs.file_solver import FileSolver
from ..runtime.context import report_configuration
from ..solver import OptionChoices
from ..takes import Takes

# The heuristics of Choco's free search, under the names of their flags.
SEARCH_OPTIONS: OptionChoices = {
    "varh": ("DOMWDEG", "DOMWDEG_CACD", "CHS", "FRBA", "DOM", "INPUT", "RAND"),
    "valh": ("MIN", "MAX", "MED", "RAND"),
    "lc": (0, 1, 2),
}


class Choco(FileSolver):
    family, restart_cost = "choco", JVM_RESTART_COST

    def __init__(self, **options: object) -> None:
        option_arguments = _format_options(options)
        self._jar = jar = find_bundled_jar("Choco")
        command = [*JAVA, "-cp", str(jar), "org.chocosolver.parser.xcsp.ChocoXCSP"]
        super().__init__(
            load_exchange_format("xcsp3"),
            command,
            ["{xcsp3}", "-a", "-p", "1", *option_arguments],
            seed_arguments=["-seed", "{seed}"],
        )
        # Choco's cumulative repeats a solution for each capacity between the peak load and the limit.
        native, reified, _ = self.takes.vocabulary
        native = [kind for kind in native if kind is not Cumulative]
        self.takes = Takes(native, reified, capacity=self.takes.capacity)
        self.version = jar.stem.replace("choco-parsers-", "Choco ")
        if options:
            self.hazard = (
                f"the option {min(options)} selects Choco's free search, whose restarts may repeat solutions"
            )

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return {} if is_counting else SEARCH_OPTIONS

    def warm_up(self) -> None:
        _ = self._streaming_solver

    def optimise(self, instance: Instance) -> Generator[Solution]:
        if self._streaming_solver is not None:
            return self._streaming_solver.optimise(instance)
        report_configuration(
            "prints only its last solution, as the class that prints each could not be compiled"
        )
        return super().optimise(instance)

    @cached_property
    def _streaming_solver(self) -> FileSolver | None:
        if (class_directory := compile_main_class(self._jar)) is None:
            return None
        command = [*JAVA, "-cp", f"{self._jar}{os.pathsep}{class_directory}", MAIN_CLASS]
        solver = FileSolver(self.exchange_format, command, self.arguments, seed_arguments=self.seed_arguments)
        solver.takes = self.takes
        return solver


def _format_options(options: dict[str, object]) -> list[str]:
    """Return the arguments for `options`, or raise InputError. Choco ignores them unless -f is set."""
    arguments = ["-f"] if options else []
    for name, value in options.items():
        if name not in SEARCH_OPTIONS:
            raise InputError(f"unknown option {name!r} (its options: {', '.join(SEARCH_OPTIONS)})")
        if str(value) not in (choices := list(map(str, SEARCH_OPTIONS[name]))):
            raise InputError(f"the option {name} must be one of {', '.join(choices)}, not {value!r}")
        arguments += [f"-{name}", str(value)]
    return arguments
