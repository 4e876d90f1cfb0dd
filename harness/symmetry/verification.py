"""Check that the generators of a group map every solution of a model to a solution."""

import math
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from typing import NoReturn

from ...problems import Expression, InputError, Instance, Solution
from ...problems.arrays import Name
from ...problems.domains import build_interval_domain
from ...problems.errors import format_names
from ...problems.instance import CUSTOM
from ...problems.solution_grid import build_witness_grid
from ...problems.symmetries.group import Group, list_generators
from ...problems.symmetries.invariance import InvarianceProver
from ...problems.symmetries.permutations import Permutation, map_solution, to_variable
from ...solvers.runtime.clock import clock
from ..budgets import SYMMETRY_INITIAL_TIMEOUT
from ..cases.case import AnonymousProblem, Case
from ..events import Listener, Progress, ignore_event
from ..limits import Limits, get_default_memory
from ..results import CountError
lazy from ...problems.symmetries.image_builder import ImageBuilder
lazy from ..equivalence.counterexamples import CounterexampleSearch
lazy from ..equivalence.model_operations import eliminate_auxiliary_variables
lazy from ..equivalence.solver_portfolio import SolverPortfolio
lazy from ..equivalence.variable_mapping import VariableMapping, VariablePair
lazy from ..settings import Settings
lazy from ..solution_validation.completion import Completer
lazy from ..solution_validation.sampling import Sampler

MAX_ENUMERATED_VALUES = 2_000_000
MIN_VALUES_PER_SOLUTION = 20
MAX_SAMPLED_SOLUTIONS = 50
MAX_SOLUTION_LENGTH = 1000  # characters in a message
TIMEOUT_GROWTH = 4


class NotASymmetry(InputError):
    """A declared symmetry maps `solution` to `image`, which is no solution, or None if it is no assignment."""

    def __init__(self, message: str, solution: Solution, image: Solution | None) -> None:
        super().__init__(message)
        self.solution, self.image = solution, image


def get_enumeration_limit(instance: Instance) -> int:
    return MAX_ENUMERATED_VALUES // max(len(instance.domains), MIN_VALUES_PER_SOLUTION)


def require_symmetries(case: Case, group: Group, memory_limit: int | None, on_event: Listener) -> None:
    """Prove that `group` preserves the solutions of `case`, with no time limit, or raise NotASymmetry."""
    verifier = SymmetryVerifier(case, group, "the model", on_event)
    if verifier.try_enumerate(SYMMETRY_INITIAL_TIMEOUT):
        return
    settings = Settings(Limits(math.inf, memory_limit or get_default_memory()), on_event=on_event)
    with closing(SolverPortfolio(settings)) as portfolio:
        portfolio.timeout, start = SYMMETRY_INITIAL_TIMEOUT * TIMEOUT_GROWTH, clock()
        while not verifier.try_verify(portfolio):
            if clock() - start < portfolio.timeout:  # so no solver timed out
                raise CountError(f"no solver can check {', '.join(verifier.pending_labels)} on {case.label}")
            portfolio.timeout, start = portfolio.timeout * TIMEOUT_GROWTH, clock()


def list_unverified_symmetries(
    portfolio: SolverPortfolio, case: Case, group: Group, on_event: Listener
) -> list[str]:
    """Check `group` against the solutions and the objective of `case`. Return the labels that the timeout left open."""
    verifier = SymmetryVerifier(case, group, case.label, on_event)
    if not verifier.try_verify(portfolio):
        return verifier.pending_labels
    instance = case.instance
    moved = {variable for generator in list_generators(group) for variable, _ in generator}
    if (
        instance.objective is None
        or not all(instance.domains)
        or all(
            variable < instance.counted and variable not in moved
            for variable in instance.objective.expression.scope
        )
    ):
        return []
    valued_case = Case(
        case.label, AnonymousProblem(), _count_objective(instance, instance.objective.expression)
    )
    verifier = SymmetryVerifier(valued_case, group, f"the objective of {case.label}", on_event)
    return [] if verifier.try_verify(portfolio) else verifier.pending_labels


def _count_objective(instance: Instance, objective: Expression) -> Instance:
    """Return `instance` with one more counted variable, which equals `objective`."""
    counted, domains = instance.counted, instance.domains
    indices = [*range(counted), *range(counted + 1, len(domains) + 1)]
    constraints = [constraint.remap_variables(indices) for constraint in instance.constraints]
    names = instance.counted_names
    return instance.replace_unvalidated(
        problem=CUSTOM,
        domains=(
            *domains[:counted],
            build_interval_domain(*objective.compute_bounds(domains)),
            *domains[counted:],
        ),
        constraints=(*constraints, to_variable(counted) == objective.remap_variables(indices)),
        names=(*names, Name("objective")) if names else (),
        objective=None,
        origin=None,
    )


class SymmetryVerifier:
    """Its methods raise NotASymmetry for a counterexample."""

    def __init__(self, case: Case, group: Group, subject: str, on_event: Listener) -> None:
        """Discard the generators of `group` that the constraints of `case` prove. Messages call the model `subject`."""
        self._subject, self._group = subject, group
        self._case, self._instance, self._on_event = case, case.instance, on_event
        self._has_too_many_solutions = False
        self._pending: list[tuple[str, Permutation]] = []
        if all(case.instance.domains):
            on_event(Progress("checking the symmetries", 0))
            constraints = eliminate_auxiliary_variables(case.instance) if case.instance.helpers else None
            prover = InvarianceProver(case.instance.domains, constraints or case.instance.constraints)
            self._pending = [
                (factor.label, generator)
                for factor in group
                for generator in factor.minimal_generators
                if not prover.is_invariant(generator)
            ]

    @property
    def pending_labels(self) -> list[str]:
        return list(dict.fromkeys(label for label, _ in self._pending))

    def try_enumerate(self, timeout: float) -> bool:
        """Return whether every generator is proved, after enumerating solutions for up to `timeout` seconds."""
        if self._pending and not self._has_too_many_solutions:
            self._verify_by_enumeration(timeout)
        return not self._pending

    def try_verify(self, portfolio: SolverPortfolio) -> bool:
        """Return whether every generator is proved within the timeout of `portfolio`."""
        if self.try_enumerate(min(portfolio.timeout, SYMMETRY_INITIAL_TIMEOUT)):
            return True
        self._pending = [entry for entry in self._pending if not self._try_prove(portfolio, *entry)]
        return self.try_enumerate(portfolio.timeout)

    def _verify_by_enumeration(self, timeout: float) -> None:
        instance, limit = self._instance, get_enumeration_limit(self._instance)
        _, solutions, is_complete = self._sampler.enumerate_with_limit(instance, limit, timeout)
        self._has_too_many_solutions = len(solutions) > limit
        if not is_complete:
            self._reject_counterexamples(solutions[:: len(solutions) // MAX_SAMPLED_SOLUTIONS + 1], timeout)
            return
        counted_values = {solution[: instance.counted] for solution in solutions}
        for label, generator in self._pending:
            for solution in solutions:
                if map_solution(generator, solution[: instance.counted]) not in counted_values:
                    self._reject_counterexamples([solution], math.inf)
                    raise CountError(
                        f"a solver's counterexample to {label} is invalid: run check on the model"
                    )
        self._pending = []

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._instance, math.inf, self._on_event)

    def _try_prove(self, portfolio: SolverPortfolio, label: str, generator: Permutation) -> bool:
        """Search for a solution that the model of the preimages under `generator` lacks."""
        instance, counted = self._instance, self._instance.counted
        self._on_event(Progress(f"checking the symmetry {label}", 0))
        builder = ImageBuilder.from_domains(instance, instance.domains[:counted])
        builder.post_model(instance, builder.add_image(generator))
        pairs = [VariablePair(variable, variable) for variable in range(counted)]
        mapping = VariableMapping(instance, builder.build_instance(), pairs, {}, {}, ())
        search = CounterexampleSearch(self._case, mapping, ignore_event)
        search.find_example(portfolio)
        if search.example is not None:
            self._raise_counterexample(label, search.example.solution, generator)
        return search.is_contained

    def _reject_counterexamples(self, solutions: Iterable[Solution], timeout: float) -> None:
        """Raise NotASymmetry if a pending generator maps one of `solutions` to something else."""
        instance, completer = self._instance, Completer(self._instance, timeout, self._on_event)
        for solution in filter(instance.allows, solutions):
            values = solution[: instance.counted]
            for label, generator in self._pending:
                image = map_solution(generator, values)
                if image is None or completer(image).is_impossible:
                    self._raise_counterexample(label, values, generator)

    def _raise_counterexample(self, label: str, values: Solution, generator: Permutation) -> NoReturn:
        image = map_solution(generator, values)
        raise NotASymmetry(
            f"{label} is no symmetry of {self._subject}: it maps the solution {self._format_values(values)} "
            f"to {self._describe_image(image)}{self._describe_unmoved_names(label)}",
            values,
            image,
        )

    def _describe_unmoved_names(self, label: str) -> str:
        """Return a sentence on the counted names that the symmetry `label` leaves in place, or "" if there are none."""
        generators = list_generators([factor for factor in self._group if factor.label == label])
        moved = {variable for generator in generators for variable, _ in generator}
        names, start = [], 0
        for name in self._case.instance.counted_names:
            if moved.isdisjoint(range(start, start := start + name.size)):
                names.append(name.name)
        if not names:
            return ""
        return (
            f". It does not move {format_names(names)}: "
            "name each variable that depends on the moved ones, or leave it out with --on"
        )

    def _describe_image(self, image: Solution | None) -> str:
        if image is None:
            return "an assignment with two values for one variable"
        reasons = build_witness_grid(self._case.problem, self._instance, image).reasons
        return f"{self._format_values(image)}, which is none{f' ({reasons[0]})' if reasons else ''}"

    def _format_values(self, values: Solution) -> str:
        texts, start = [], 0
        for name in self._instance.counted_names:
            rows = name.iterate_rows(values[start : start + name.size])
            texts.append(f"{name.name} = {' / '.join(' '.join(cells) for _, cells in rows)}")
            start += name.size
        text = "; ".join(texts) or " ".join(map(str, values))
        return f"[{text if len(text) <= MAX_SOLUTION_LENGTH else f'{text[:MAX_SOLUTION_LENGTH]}…'}]"
