"""Find a minimal unsatisfiable subset of a model's groups by deletion, with core refinement and model rotation."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...problems import Solution
from ...solvers.cores import Assignment, Core
from ..isolation.errors import RunError
from ..results import Status
from .engine_portfolio import EnginePortfolio
from .relaxable_model import RelaxableModel
from .rotation import rotate_assignment
from .tracked_assignment import TrackedAssignment, complete_assignment

RELOAD_RATIO = 3  # the engines get a new model once the conflict is this many times smaller than theirs


class Conflict(NamedTuple):
    """Groups that the engine of `family` proved unsatisfiable. It is minimal if `undecided` is empty."""

    necessary: Collection[int]
    """Each has a validated assignment that satisfies all the other groups."""
    undecided: Sequence[int]
    family: str

    @property
    def groups(self) -> list[int]:
        return sorted([*self.necessary, *self.undecided])


class ConflictSearch:
    def __init__(self, model: RelaxableModel) -> None:
        self._model = model
        # The groups with the most variables are deleted first, as narrow constraints are easier to read.
        sizes = [sum(len(model.scopes[index]) for index in group) for group in model.groups]
        self._undecided = dict.fromkeys(sorted(range(len(sizes)), key=lambda group: -sizes[group]))
        self._necessary: set[int] = set()
        self._family, self._batch_size = "", 0
        self._portfolio = EnginePortfolio(model.extract_submodel(sorted(self._undecided)))
        self._assignment: TrackedAssignment | None = None
        self._groups_by_constraint: defaultdict[int, list[int]] = defaultdict(list)
        for group, indices in enumerate(model.groups):
            for index in indices:
                self._groups_by_constraint[index].append(group)

    def run_step(self) -> Conflict | Solution:
        """Make one solver call, without the next batch of undecided groups. The first call has all groups.

        Return a solution of the whole model, or else the current conflict. Raise RunError if an engine is wrong.
        """
        if RELOAD_RATIO * (len(self._necessary) + len(self._undecided)) <= len(self._portfolio.model.groups):
            self._portfolio.load_model(
                self._model.extract_submodel(sorted({*self._necessary, *self._undecided}))
            )
        undecided = list(self._undecided)
        batch, assumed = undecided[: self._batch_size], undecided[self._batch_size :]
        value, family = self._portfolio.solve_groups(self._necessary, assumed[::-1])
        if isinstance(value, Core):
            self._discard_groups(self._undecided.keys() - set(value.groups))
            self._family = family
            # Without a refined core, only a growing batch removes many groups in few calls.
            self._batch_size = 1 if value.is_refined else max(2 * len(batch) or len(assumed) // 2, 1)
        elif not batch:
            return self._validate_solution(value, family)
        else:
            self._process_assignment(value, batch, family)
            self._batch_size = max(len(batch) // 2, 1)
        return Conflict(self._necessary, list(self._undecided), self._family)

    def _discard_groups(self, groups: Collection[int]) -> None:
        unused_indices = set()
        for group in groups:
            del self._undecided[group]
            for index in self._model.groups[group]:
                self._groups_by_constraint[index].remove(group)
                if not self._groups_by_constraint[index]:
                    unused_indices.add(index)
        if self._assignment is not None:
            self._assignment.discard_constraints(unused_indices)

    def _process_assignment(self, values: Assignment, batch: Sequence[int], family: str) -> None:
        """Validate `values`, which may violate only the groups in `batch`, and mark those that it shows necessary."""
        _check_domains(self._model, values, family)
        if self._assignment is None:
            self._assignment = TrackedAssignment(self._model, [*self._necessary, *self._undecided], values)
        else:
            self._assignment.update_values(values)
        violated_groups = self._find_violated_groups()
        if violated_groups is None or not violated_groups <= set(batch):
            raise _create_wrong_solution_error(family)
        if not violated_groups:
            raise RunError(
                Status.WRONG,
                f"{self._family} proved a set of constraints unsatisfiable, but it has a solution",
            )
        if self._try_mark_necessary():
            rotate_assignment(self._model, self._assignment, self._try_mark_necessary)

    def _find_violated_groups(self) -> set[int] | None:
        """Return the groups that the tracked assignment violates, or None if it violates a hard constraint."""
        assert self._assignment is not None
        groups = [self._groups_by_constraint[index] for index in self._assignment.violations]
        return set().union(*groups) if all(groups) else None

    def _try_mark_necessary(self) -> bool:
        """Mark the group that the tracked assignment violates, if that is exactly one and it is undecided."""
        groups = self._find_violated_groups()
        if groups is None or len(groups) != 1 or (group := groups.pop()) not in self._undecided:
            return False
        del self._undecided[group]
        self._necessary.add(group)
        return True

    def _validate_solution(self, values: Assignment, family: str) -> Solution:
        _check_domains(self._model, values, family)
        solution = complete_assignment(self._model, values)
        if not self._model.instance.allows(solution):
            raise _create_wrong_solution_error(family)
        return solution


def _check_domains(model: RelaxableModel, values: Assignment, family: str) -> None:
    domains = model.instance.domains
    if not all(value in domains[variable] for variable, value in values.items()):
        raise _create_wrong_solution_error(family)


def _create_wrong_solution_error(family: str) -> RunError:
    return RunError(Status.WRONG, f"{family} returned an assignment that violates the constraints")
