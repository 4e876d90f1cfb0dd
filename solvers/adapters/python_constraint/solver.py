"""The `python-constraint` solver. The library does the search; `models` only translates the instance."""

from collections.abc import Iterator, Sequence
from importlib import metadata

from ....problems import InputError, Instance, Solution
from ....problems.lowering import Capacity
from ....problems.queens_detection import is_plain_queens
from ...lowering_solver import LoweringSolver
from ...solver import Part
from ...takes import Takes
from .functions import NATIVE, REIFIED
from .version_check import check_library_version

check_library_version()

from .models import build_textbook_problem, build_tuned_problem  # noqa: E402 (its imports fail on version 1.x)

MIN_N_FOR_SYMMETRY = 6


class PythonConstraint(LoweringSolver):
    name = "python-constraint"
    family = "python-constraint"
    version = f"python-constraint2 {metadata.version('python-constraint2')}"
    takes = Takes(NATIVE, REIFIED, capacity=Capacity(variables=20_000, values=2_000_000))

    def __init__(self, model: str = "tuned") -> None:
        if model not in ("tuned", "textbook"):
            raise InputError(f"the python-constraint option model must be tuned or textbook, not {model!r}")
        self.is_tuned = model == "tuned"

    def count_lowered(self, instance: Instance) -> int:
        if self._uses_symmetry(instance):
            return sum(self.count_part(instance, part) for part in self.parts(instance))
        return sum(1 for _ in self._iterate_assignments(instance))

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        variables = range(len(instance.domains))
        return (
            tuple([assignment[variable] for variable in variables])
            for assignment in self._iterate_assignments(instance)
        )

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Partition an unrestricted board by the queens of the two rows beside the middle, up to reflection."""
        if not self._uses_symmetry(instance):
            return super().parts(instance)
        # In the canonical form, the upper queen is the one nearer an edge, and that edge is the left one.
        n = instance.n
        return [
            [upper_column, lower_column]
            for upper_column in range(n // 2)
            for lower_column in range(upper_column + 1, n - upper_column)
        ]

    def count_part(self, instance: Instance, part: Part) -> int:
        if not self._uses_symmetry(instance):
            return super().count_part(instance, part)
        upper_column, lower_column = part
        last, upper_row = instance.n - 1, instance.n // 2 - 1
        class_size = 2 if upper_column + lower_column == last else 4
        return class_size * self.count(
            instance.restrict_domains({upper_row: [upper_column], last - upper_row: [lower_column]})
        )

    def _uses_symmetry(self, instance: Instance) -> bool:
        return self.is_tuned and instance.n >= MIN_N_FOR_SYMMETRY and is_plain_queens(instance)

    def _iterate_assignments(self, instance: Instance) -> Iterator[dict[int, int]]:
        problem = (build_tuned_problem if self.is_tuned else build_textbook_problem)(instance)
        return iter(()) if problem is None else problem.getSolutionIter()
