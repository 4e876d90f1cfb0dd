"""Validate a user's model against its `is_solution` and `known_counts`. All solvers agree on a wrong model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from ...problems import InputError, Solution
from ...problems.errors import describe_user_error
from ...problems.solution_grid import build_witness_grid
from ..budgets import MODEL_SAMPLING
from ..cases.case import Case, create_sized_case
from ..events import Listener, Progress
from ..results import CountError, Witness, WitnessKind, format_answer
from ..solution_validation.oracle import (
    enumerate_by_brute_force,
    is_brute_force_feasible,
    iterate_assignments,
)
from ..solution_validation.sampling import Enumeration, Sampler
from ..solution_validation.solution_set import SolutionSet, get_solution_limit

SEED_SOLUTION_COUNT = 4
MUTATIONS_PER_SEED = 300
SWAP_PROBABILITY = 0.6


@dataclass(frozen=True)
class ModelValidation:
    counterexample: Witness | None = None
    """Shows that the model differs from `is_solution` or from the expected count."""
    model_count: int | None = None
    checker_count: int | None = None
    """How many assignments `is_solution` accepts."""


class ModelValidator:
    """It caches its result for each size, so it serves the cases of one problem."""

    def __init__(self, on_event: Listener) -> None:
        self._on_event = on_event
        self._validation_by_size: dict[int, ModelValidation] = {}

    def validate_model(self, case: Case) -> ModelValidation:
        """Validate the model of `case`. If its own size is inconclusive, validate the problem's small sizes too."""
        if case.has_trusted_model or not (case.problem.has_checker or case.problem.known_counts):
            return ModelValidation()
        self._on_event(Progress("checking the model", 0))
        validation = self._validate_size(case) if case.is_unrestricted else self._validate_instance(case)
        if (
            validation.counterexample
            or validation.checker_count is not None
            or case.expected_count is not None
        ):
            return validation
        return replace(validation, counterexample=self._validate_other_sizes(case))

    def require_valid_model(self, case: Case) -> None:
        if counterexample := self.validate_model(case).counterexample:
            raise create_model_error(case, counterexample)

    def _validate_other_sizes(self, case: Case) -> Witness | None:
        for n in sorted({*case.problem.sizes, *case.problem.known_counts} - {case.n}):
            try:
                other = create_sized_case(case.problem, n)
            except InputError:
                continue
            is_small = is_brute_force_feasible(other.instance)
            if not is_small and other.expected_count is None:
                continue
            if witness := self._validate_size(other).counterexample:
                return replace(witness, explanation=f"at N={n}, {witness.explanation}", smallest_n=n)
            if not is_small and (other.expected_count or 0) > get_solution_limit(other.instance):
                break
        return None

    def _validate_size(self, case: Case) -> ModelValidation:
        if case.n not in self._validation_by_size:
            self._validation_by_size[case.n] = self._validate_instance(case)
        return self._validation_by_size[case.n]

    def _validate_instance(self, case: Case) -> ModelValidation:
        if is_brute_force_feasible(case.instance):
            return _validate_exhaustively(case)
        sampler = Sampler(case.instance, MODEL_SAMPLING, self._on_event)
        if case.problem.has_checker and (counterexample := _validate_samples(case, sampler)):
            return ModelValidation(counterexample)
        expected_count = case.expected_count
        if expected_count is not None and expected_count <= get_solution_limit(case.instance):
            # Too many valid solutions are a proof. Too few need a second family to agree.
            solutions = SolutionSet(case.instance)
            solutions.add_solutions(sampler.enumerate_with_limit(case.instance, expected_count).solutions)
            if len(solutions.validated) > expected_count:
                explanation = case.describe_count_mismatch(
                    f"the model has more than {expected_count} solutions"
                )
                return ModelValidation(Witness(WitnessKind.MISCOUNT, explanation))
        return ModelValidation()


def validate_solutions(case: Case, solutions: Iterable[Solution]) -> Witness | None:
    """Return a witness for the first of the model's `solutions` that `is_solution` rejects."""
    if not case.problem.has_checker:
        return None
    rejected = (solution for solution in solutions if not run_checker(case, solution))
    return next((_create_mismatch_witness(case, solution) for solution in rejected), None)


def validate_model_count(case: Case, model_count: int | None) -> Witness | None:
    if model_count is None or case.expected_count in (None, model_count):
        return None
    return Witness(
        WitnessKind.MISCOUNT, case.describe_count_mismatch(f"the model has {format_answer(model_count)}")
    )


def validate_assignment(
    case: Case, counted_values: Solution, find_completions: Callable[[Solution], Enumeration]
) -> Witness | None:
    """Return a witness if the model and `is_solution` differ on `counted_values`."""
    instance, completions, is_complete = case.instance, [counted_values], True
    if instance.helpers:
        _, completions, is_complete = find_completions(counted_values)
    if solutions := list(filter(instance.allows, completions)):
        return validate_solutions(case, solutions)
    if is_complete and case.problem.has_checker and run_checker(case, counted_values):
        return _create_mismatch_witness(case, counted_values)
    return None


def run_checker(case: Case, solution: Solution) -> bool:
    """Call the problem's `is_solution` on the counted values of `solution`."""
    try:
        return bool(case.problem.is_solution(case.n, case.instance.project_solution(solution)))
    except Exception as error:
        raise InputError(f"is_solution of {case.problem.name} raised {describe_user_error(error)}") from error


def create_model_error(case: Case, counterexample: Witness) -> CountError:
    return CountError(f"the model of {case.problem.name} is wrong: {counterexample}")


def _validate_exhaustively(case: Case) -> ModelValidation:
    solutions = enumerate_by_brute_force(case.instance)
    counterexample, checker_count = validate_model_count(case, len(solutions)), None
    if case.problem.has_checker:
        accepted = {values for values in iterate_assignments(case.instance) if run_checker(case, values)}
        checker_count = len(accepted)
        if mismatches := accepted ^ solutions.keys():
            first = min(mismatches)
            counterexample = _create_mismatch_witness(case, solutions.get(first, first))
    return ModelValidation(counterexample, len(solutions), checker_count)


def _validate_samples(case: Case, sampler: Sampler) -> Witness | None:
    """Test solutions, which expose an under-constrained model, and their mutations, an over-constrained one."""
    for _ in range(SEED_SOLUTION_COUNT):
        if sampler.has_time and (seed := sampler.find_seed_solution()) is not None:
            seed = seed[: case.instance.counted]
            for values in chain([seed], islice(_iterate_mutations(sampler, seed), MUTATIONS_PER_SEED)):
                if witness := validate_assignment(case, values, sampler.find_completions):
                    return witness
    return validate_solutions(case, filter(case.instance.allows, sampler.iterate_covering_solutions()))


def _iterate_mutations(sampler: Sampler, seed: Solution) -> Iterator[Solution]:
    """Yield `seed` with one value changed, or with two swapped."""
    domains, random = sampler.instance.domains, sampler.random
    while seed and sampler.has_time:
        values = list(seed)
        first, second = random.choices(range(len(seed)), k=2)
        if (
            random.random() < SWAP_PROBABILITY
            and values[first] in domains[second]
            and values[second] in domains[first]
        ):
            values[first], values[second] = values[second], values[first]
        else:
            values[first] = random.choice(domains[first])
        yield tuple(values)


def _create_mismatch_witness(case: Case, values: Solution) -> Witness:
    if run_checker(case, values):
        kind, explanation = WitnessKind.MISSING, "is_solution accepts this, but the model rejects it"
    else:
        kind, explanation = WitnessKind.INVALID, "the model allows this, but is_solution rejects it"
    return Witness(kind, explanation, values, build_witness_grid(case.problem, case.instance, values))
