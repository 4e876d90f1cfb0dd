"""What `reduce` is asked to reduce."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ...problems import InputError, Solution, formats
from ...problems.errors import FilePath
from ...problems.provenance import Source
from ...solvers.specs import SolverSpec
from ..cases.case import Case
from ..questions import Question


@dataclass(frozen=True)
class ReductionInput:
    spec: SolverSpec
    load_case: Callable[[], Case]
    source: Source | None = None
    """The user's file. A format that can edit it as it is does not need `case`, which the reader may refuse."""
    asked_question: Question | None = None
    """None for the model's default question."""
    solution: Solution | None = None
    """A solution of the case that is known to refute the solver. It saves a search by a reference solver."""
    seed: int | None = None

    @classmethod
    def from_case(
        cls, case: Case, spec: SolverSpec, solution: Solution | None = None, seed: int | None = None
    ) -> ReductionInput:
        origin = case.instance.origin
        is_unchanged = origin is not None and not origin.rewrites and origin.domains == case.instance.domains
        source = origin.source if origin is not None and is_unchanged else None
        return cls(spec, lambda: case, source, case.question, solution, seed)

    @property
    def case(self) -> Case:
        """The model as read, with the question. Raises InputError if the reader refuses it."""
        if isinstance(self._reading, InputError):
            raise self._reading
        return self._reading

    def find_case(self) -> Case | None:
        """Return `case`, or None if the reader refuses the model."""
        return None if isinstance(self._reading, InputError) else self._reading

    def select_question(self, has_objective: bool) -> Question:
        """Return the question for a model that `has_objective`, without reading the case."""
        if self.asked_question in (None, Question.OPTIMUM) and has_objective:
            return Question.OPTIMUM
        return Question.COUNT if self.asked_question in (None, Question.COUNT) else Question.EXISTS

    @cached_property
    def _reading(self) -> Case | InputError:
        try:
            case = self.load_case()
        except InputError as error:
            return error
        return replace(case, question=self.asked_question or case.question)


def get_reader_name(path: FilePath | None) -> str:
    """Return the name of the format package that reads `path`, such as "flatzinc", or "" for an unknown suffix."""
    file_format = None if path is None else formats.get_format_by_suffix(path)
    return "" if file_format is None else file_format.module
