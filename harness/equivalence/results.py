"""The result of `diff`."""

from dataclasses import dataclass
from fractions import Fraction

from ...problems import Solution
from ...problems.solution_grid import SolutionGrid
from ..results import Verdict


@dataclass(frozen=True)
class Example:
    """A solution of exactly one of the models."""

    solution: Solution
    """The values of that model's counted variables."""
    picture: SolutionGrid
    rejected_by: str
    """The constraint that it violates in the other model, or an assignment that is infeasible there."""


@dataclass(frozen=True)
class ObjectiveExample:
    """A solution of both models, with the objective value of its best completion in each."""

    solution: Solution
    """The values of the first model's counted variables."""
    picture: SolutionGrid
    first_value: int | Fraction | None
    """None if the first model has no objective."""
    second_value: int | Fraction | None


@dataclass(frozen=True)
class ClassDifference:
    """What the second model keeps of the first's symmetry classes. None means not determined within the timeout."""

    class_count: int | None = None
    lost_count: int | None = None
    lost_example: Example | None = None
    """A solution of the first model that has no image in the second."""
    has_duplicates: bool | None = None
    """Whether the second model keeps several members of some class."""
    duplicate_pictures: tuple[SolutionGrid, ...] = ()
    """Two such members, if any were found."""
    unverified_symmetries: tuple[str, ...] = ()
    """Those that were neither proved nor refuted. If there are any, nothing else is determined."""

    @property
    def has_lost_class(self) -> bool:
        return bool(self.lost_count or self.lost_example)

    @property
    def keeps_exactly_one(self) -> bool | None:
        if self.has_lost_class or self.has_duplicates:
            return False
        return None if self.lost_count is None or self.has_duplicates is None else True


@dataclass(frozen=True)
class ModelDifference:
    """A count, or `objective_differs`, is None if no solver determined it within its timeout."""

    first: str
    second: str
    position_matches: tuple[str, ...]
    """A description of each group of variables, indices or values that was matched by position."""
    only_first: int | None
    only_second: int | None
    both: int | None
    first_example: Example | None
    second_example: Example | None
    first_direction: str | None
    """Either "minimize" or "maximize", or None if the first model has no objective."""
    second_direction: str | None
    objective_differs: bool | None
    objective_example: ObjectiveExample | None
    removed_features: tuple[str, ...] = ()
    """Those that only the first of two feature models has. The solutions are over the shared features."""
    added_features: tuple[str, ...] = ()
    is_on_shared_features: bool = False
    """Whether any counted variable, named or not, was left out of the comparison of two feature models."""
    classes: ClassDifference | None = None
    """None unless the models are compared up to symmetry."""
    n: int | None = None
    sizes: tuple[ModelDifference, ...] = ()
    """With several sizes, the result of each in ascending order. The other fields are those of size `n`."""

    @property
    def lost_classes(self) -> int | None:
        return None if self.classes is None else self.classes.lost_count

    @property
    def is_by_name(self) -> bool:
        return not self.position_matches

    @property
    def verdict(self) -> Verdict:
        has_loss, lost_count = bool(self.first_example), self.only_first
        if self.classes is not None:
            has_loss, lost_count = self.classes.has_lost_class, self.classes.lost_count
        if has_loss or self.second_example or self.objective_differs:
            return Verdict.DISAGREE
        if lost_count == self.only_second == 0 and self.objective_differs is False:
            return Verdict.AGREE
        return Verdict.INCONCLUSIVE
