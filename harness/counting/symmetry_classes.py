"""`count --unique`: count the classes of solutions under a group, by Burnside's lemma.

The number of classes is the mean, over the group, of the number of solutions that an element fixes. Conjugate
elements fix equally many, so there is one model to count for each conjugacy class.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...problems import InputError, Instance
from ...problems.queens_detection import is_plain_queens
from ...problems.symmetries.conjugacy import list_burnside_terms
from ...problems.symmetries.fixed_model import build_fixed_model
from ...problems.symmetries.group import build_group, has_declared_symmetries, list_declared_symmetries
from ...problems.symmetries.permutations import Permutation
from ...solvers.reference.rotations import try_count_symmetric_queens
from ...solvers.registry import get_built_in
from ...solvers.runtime.context import Cancelled, Deadline, ResourceBudget, supervise, use_budget
from ...solvers.specs import parse_solver_spec
from ..budgets import QUICK_COUNT_TIMEOUT
from ..cases.case import AnonymousProblem, Case
from ..events import Listener, Note, Progress, forward_log_messages
from ..results import CountError, format_answer
from ..symmetry.verification import require_symmetries
from ..workers.partition import Factor
from .options import CountOptions
lazy from .checkpoint import Checkpoint

CHECKPOINT_SUFFIX = ".classes"


class ClassCounter:
    def __init__(self, case: Case, options: CountOptions) -> None:
        """Build the group of `options.symmetry` or else of the problem of `case`, or raise InputError."""
        symmetries = options.symmetry
        self._expected_count = None
        if symmetries is None:
            if not has_declared_symmetries(case.problem):
                raise InputError(
                    f"--unique needs symmetries, and {case.problem.name} declares none: "
                    "give them with --symmetry, such as --symmetry 'rows(m)'"
                )
            symmetries = list_declared_symmetries(case.problem, case.instance)
            if case.has_trusted_model and case.is_unrestricted:
                self._expected_count = case.problem.counts_up_to_symmetry.get(case.n)
        self._options, self._group = options, build_group(symmetries, case.instance)
        self._terms = list_burnside_terms(self._group)
        self._checkpoint: Checkpoint | None = None

    def prepare_count(self, case: Case, resources: ExitStack) -> None:
        """Check the group against `case`, and open the checkpoint of the terms, which `resources` closes."""
        options = self._options
        require_symmetries(case, self._group, options.memory_limit, options.on_event)
        if options.checkpoint is None or is_plain_queens(case.instance):  # those terms take little time
            return
        identity = {"instance": f"{case.problem.name}, N={case.n}, {case.digest}"}
        for key, solver in (("solver", options.solver), ("confirming solver", options.confirm)):
            spec = None if solver is None else parse_solver_spec(solver)
            identity[key] = "the default" if spec is None else f"{spec.label}, {spec.compute_fingerprint()}"
        partition = [Factor(case.instance, [sorted(element.items()) for element, _ in self._terms])]
        path = Path(f"{options.checkpoint}{CHECKPOINT_SUFFIX}").expanduser()
        self._checkpoint = resources.enter_context(closing(Checkpoint(path, identity, partition)))

    def count_classes(self, case: Case, solution_count: int, count_case: Callable[[Case], int]) -> int:
        """Return the number of classes among the `solution_count` solutions of `case`. `count_case` counts a term."""
        on_event, terms = self._options.on_event, self._terms
        finished = {} if self._checkpoint is None else self._checkpoint.finished
        if finished:
            on_event(Note(f"Resuming with {len(finished):,} of {len(terms) - 1:,} symmetries done"))
        class_count: Fraction = terms[0].weight * solution_count
        for index, (element, weight) in enumerate(terms[1:], 1):
            on_event(Progress("counting symmetric solutions", index, len(terms)))
            if index in finished:
                fixed_count = finished[index][0]
            else:
                fixed_count = self._count_fixed(case, element, count_case) if solution_count else 0
                if self._checkpoint is not None:
                    self._checkpoint.record_subproblems({index: (fixed_count, "")}, {})
            class_count += weight * fixed_count
        if not class_count.is_integer() or class_count > solution_count:
            raise CountError(
                f"the counts of the symmetric solutions at {case.label} contradict its {format_answer(solution_count)} "
                "solutions, by Burnside's lemma: run check, or count again with --confirm"
            )
        if self._expected_count not in (None, class_count):
            raise CountError(
                f"found {class_count} classes at {case.label}, but the published count is {self._expected_count}"
            )
        return int(class_count)

    def _count_fixed(self, case: Case, element: Permutation, count_case: Callable[[Case], int]) -> int:
        with supervise(forward_log_messages(self._options.on_event)):
            if (fixed_count := try_count_symmetric_queens(case.instance, element)) is not None:
                return fixed_count
        model = build_fixed_model(case.instance, element)
        if not all(model.domains):
            return 0
        return count_case(Case(f"the symmetric solutions of {case.label}", AnonymousProblem(), model))


def try_count_quickly(instance: Instance, budget: ResourceBudget, on_event: Listener) -> int | None:
    """Count `instance` with `backtracking` in this thread, or return None. Most terms are too easy for a portfolio."""
    solver: Any = get_built_in("backtracking").load()()
    deadline = Deadline(QUICK_COUNT_TIMEOUT)
    with suppress(Cancelled), use_budget(budget), supervise(forward_log_messages(on_event), deadline):
        if solver.supports(instance):
            return solver.count(instance)
    return None
