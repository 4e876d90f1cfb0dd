"""ACE, with the model serialized as XCSP3."""

from ..engine_support.java import ACE_ENUMERATION_FLAG, JVM_RESTART_COST, AceEngine
from ..programs.exchange_formats import load_exchange_format
from ..programs.file_solver import FileSolver
from ..solver import OptionChoices


class Ace(FileSolver):
    family, restart_cost = "ace", JVM_RESTART_COST

    def __init__(self, **options: object) -> None:
        self._engine = engine = AceEngine(options)
        super().__init__(
            load_exchange_format("xcsp3"),
            engine.command,
            ["{xcsp3}", *engine.options],
            [ACE_ENUMERATION_FLAG],
            ["-seed={seed}"] if engine.is_seeded else [],
        )
        self.version, self.hazard = engine.version, engine.hazard

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return self._engine.list_safe_options(is_counting)

    def _raise_if_time_limited(self) -> None:
        self._engine.raise_if_time_limited()
