"""Find a solution that one model has and another lacks, or prove that there is none, and count those solutions.

The search starts from the constraints that differ, so it does not depend on any count. If it is inconclusive, the
counts guide a bisection, or else solutions are sampled.
"""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from ...problems import Instance, Solution
from ...problems.solution_grid import build_witness_grid
from ...problems.violations import load_unsimplified_model
from ...solvers.runtime.clock import clock
from ..budgets import DIFF_SHORT_RUN_TIMEOUT
from ..cases.case import Case
from ..events import Listener, Progress
from ..execution.local_executor import start_in_thread
from ..results import CountError
from ..solution_validation.completion import Completer, Completion
from ..solution_validation.sampling import Sampler
from ..system_resources import get_core_count
from ..verification.bisection import find_unfixed_variable
from .alignment import Alignment
from .difference_query import DifferenceQuery
from .model_operations import add_constraints, fix_variables
from .neighbourhoods import find_nearby_variables, is_locally_implied
from .rejection import explain_rejection
from .results import Example
from .solver_portfolio import InconclusiveError, SolverPortfolio
from .variable_mapping import VariableMapping

MAX_ENUMERATED_SOLUTIONS = 200
MIN_CONSTRAINTS_FOR_PREFETCH = 2000  # from this size on, a query takes about as long as reading the model


class CounterexampleSearch:
    """Finds solutions of the source of a mapping that are not solutions of its target. A search can be resumed."""

    def __init__(self, source_case: Case, mapping: VariableMapping, on_event: Listener) -> None:
        self.source_case, self.mapping, self.on_event = source_case, mapping, on_event
        self.source, self.alignment = mapping.source, Alignment(mapping)
        self.example: Example | None = None
        """Its `rejected_by` is empty until `explain_example` is called."""
        self.seed: dict[int, int] = {}
        """Values of counted variables that are likely to extend to a solution of the source."""
        self.is_contained = False
        """Whether it is proved that the target has every solution of the source."""
        self.is_locally_contained: bool | None = None
        """Whether that holds with each linked variable copied, by the constraints nearby. None until it is tried."""
        self._unsimplified_target: Future[Instance | None] | None = None

    @property
    def is_settled(self) -> bool:
        return self.is_contained or self.example is not None

    def find_example(self, portfolio: SolverPortfolio) -> None:
        """Set `example` or `is_contained`, unless `portfolio` reaches its limits."""
        if self.is_settled:
            return
        self.on_event(Progress(f"searching for solutions that only {self.source_case.label} has", 0))
        if self.is_locally_contained is None:
            conditions, _ = self.alignment.linked_conditions
            self.is_contained = self.is_locally_contained = is_locally_implied(
                portfolio, self.alignment, conditions
            )
        is_large = len(self.source.constraints) >= MIN_CONSTRAINTS_FOR_PREFETCH
        if is_large and not self.is_contained and get_core_count() > 1:
            self._prefetch_unsimplified_target()
        deadline = clock() + portfolio.timeout
        with suppress(InconclusiveError):
            while not self.is_settled and clock() < deadline:
                self._try_next_candidate(portfolio)

    def share_example(self, opposite: CounterexampleSearch) -> None:
        """Seed this search and `opposite` with the values of `example`, except near the constraints that differ."""
        if self.example is None or self.seed:
            return
        solution, embedding = self.example.solution, self.alignment.embedding
        nearby = find_nearby_variables(embedding, self.alignment.linked_conditions[0])
        opposite_nearby = find_nearby_variables(
            opposite.alignment.embedding, opposite.alignment.linked_conditions[0]
        )
        for variable, opposite_variable in self.mapping.pairs:
            if variable is None or opposite_variable is None or variable in self.mapping.overrides:
                continue
            if variable not in nearby and opposite_variable not in opposite_nearby:
                self.seed[variable] = opposite.seed[opposite_variable] = solution[variable]

    def explain_example(self, portfolio: SolverPortfolio) -> Example | None:
        """Return `example` with the reason why the target rejects it."""
        if self._unsimplified_target is not None:
            self._unsimplified_target.result()  # also without an example, so that no reader outlives the call
        if self.example is None:
            return None
        return replace(
            self.example, rejected_by=explain_rejection(portfolio, self.alignment, self.example.solution)
        )

    def count_exclusive_solutions(self, portfolio: SolverPortfolio, shared_count: int | None) -> int | None:
        """Return the count of the solutions that only the source has, or None. Set `example` if that helps to find one.

        `shared_count` is the count of the solutions of both models, if it is known.
        """
        if self.is_contained:
            return 0
        count = None
        if shared_count is not None and (source_count := portfolio.count_solutions(self.source)) is not None:
            count = source_count - shared_count
        elif self.example is not None and self._query.is_exact and not portfolio.is_short:
            count = portfolio.count_solutions(self._query.build_model())
        if self.example is None:
            with suppress(InconclusiveError):
                for candidate in self._generate_candidates(portfolio, shared_count, count):
                    if (
                        self.source.allows(candidate)
                        and self._complete_or_report(portfolio, candidate) is None
                    ):
                        break
        min_count = 0 if self.example is None else 1
        if count is not None and count < min_count:
            raise CountError(
                f"the solvers' counts leave {count} solutions that only {self.source_case.label} has, "
                f"but there are at least {min_count}: run check on each model"
            )
        return count

    @cached_property
    def _query(self) -> DifferenceQuery:
        alignment = self.alignment
        return DifferenceQuery(alignment, alignment.conditions, alignment.components, alignment.indices)

    def _prefetch_unsimplified_target(self) -> None:
        """Start reading the target again, as `explain_example` needs it, concurrently with the next queries."""
        if self._unsimplified_target is None:
            self._unsimplified_target = start_in_thread(partial(load_unsimplified_model, self.mapping.target))

    def _try_next_candidate(self, portfolio: SolverPortfolio) -> None:
        if (candidate := self._query.find_candidate(portfolio, self.seed)) is None:
            self.is_contained = True
        elif (completion := self._complete_or_report(portfolio, candidate)) is not None:
            self._query.exclude_candidate(candidate, completion)

    def _complete_or_report(self, portfolio: SolverPortfolio, candidate: Solution) -> Solution | None:
        """Return a solution of the target with the counted values of `candidate`. If there is none, set `example`."""
        solution, target = candidate[: len(self.source.domains)], self.mapping.target
        if self.mapping.find_unmapped_variable(solution) is None:
            values = self.mapping.map_solution(solution)
            completion = self._target_completer(values)
            if completion == Completion():
                completion = Completion(
                    portfolio.find_solution(add_constraints(fix_variables(target, values)))
                )
            if completion.solution is not None:
                return completion.solution
        self.example = Example(
            solution[: self.source.counted],
            build_witness_grid(self.source_case.problem, self.source, solution),
            "",
        )
        self._prefetch_unsimplified_target()
        return None

    @cached_property
    def _target_completer(self) -> Completer:
        return Completer(self.mapping.target, DIFF_SHORT_RUN_TIMEOUT, self.on_event)

    def _generate_candidates(
        self, portfolio: SolverPortfolio, shared_count: int | None, exclusive_count: int | None
    ) -> Iterable[Solution]:
        if shared_count is not None and exclusive_count is not None:
            return self._bisect_domains(portfolio, shared_count) if exclusive_count > 0 else []
        if portfolio.is_short:
            return []
        return Sampler(self.source, portfolio.timeout, self.on_event).iterate_covering_solutions()

    def _bisect_domains(self, portfolio: SolverPortfolio, shared_count: int) -> list[Solution]:
        """Halve domains, keeping an exclusive solution, until `shared_count` is small enough to enumerate."""
        source, shared = self.source, self.alignment.build_shared_model()
        while (
            shared_count > MAX_ENUMERATED_SOLUTIONS
            and (variable := find_unfixed_variable(source)) is not None
        ):
            domain = source.domains[variable]
            middle = len(domain) // 2
            restriction = {variable: domain[:middle]}
            lower_source_count = portfolio.count_solutions(source.restrict_domains(restriction))
            lower_shared_count = portfolio.count_solutions(shared.restrict_domains(restriction))
            if lower_source_count is None or lower_shared_count is None:
                return []
            if lower_source_count == lower_shared_count:
                restriction, shared_count = {variable: domain[middle:]}, shared_count - lower_shared_count
            else:
                shared_count = lower_shared_count
            source, shared = source.restrict_domains(restriction), shared.restrict_domains(restriction)
        shared_solutions = portfolio.find_solutions(shared, shared_count + 1) or []
        source_solutions = portfolio.find_solutions(source, shared_count + 1) or []
        shared_values = {solution[: source.counted] for solution in shared_solutions}
        return [solution for solution in source_solutions if solution[: source.counted] not in shared_values]
