"""Find which of two solvers miscounts, by halving domains until one assignment is left.

Each step retains a half on which the two differ, and takes at most four runs. The constraints decide on the last
assignment, so the result is sound even if the other solver is the faulty one.

Only counted variables are halved. A built-in then completes the auxiliary variables, and that is validated too.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...problems import Instance, Solution
from ..pool.solver_handle import SolverHandle
from ..results import Witness, WitnessKind, format_answer
from ..solution_validation.completion import Completer

MAX_DESCRIBED_VARIABLES = 40

type Counts = dict[SolverHandle, int]


class BisectionResult(NamedTuple):
    faulty_solver: SolverHandle | None
    """None if the search ended without a proof. The witness is then the best evidence so far."""
    witness: Witness | None


def bisect_counts(
    original: Instance,
    counts: Counts,
    run_count: Callable[[SolverHandle, Instance], int | None],
    completer: Completer,
) -> BisectionResult:
    """Attribute the two differing `counts`, the solver under test first. `run_count` returns None if a run fails."""
    instance = original
    while all(instance.domains) and (variable := find_unfixed_variable(instance)) is not None:
        agreed_counts = []
        for half in split_instance(instance, variable):
            half_counts = {}
            for handle in counts:
                if (count := run_count(handle, half)) is None:
                    return _create_partial_result(original, instance, counts)
                half_counts[handle] = count
            if len(set(half_counts.values())) > 1:
                instance, counts = half, half_counts
                break
            agreed_counts.append(max(half_counts.values()))
        else:
            return _attribute_wrong_sum(original, instance, variable, counts, agreed_counts)
    if not all(instance.domains):
        return _attribute_assignment(None, 0, counts, instance is not original)
    values = tuple(domain[0] for domain in instance.domains[: instance.counted])
    solution, is_impossible = completer(values)
    if solution is None and not is_impossible:
        return _create_partial_result(original, instance, counts)
    assignment = values if solution is None else solution
    return _attribute_assignment(assignment, int(not is_impossible), counts, instance is not original)


def find_unfixed_variable(instance: Instance) -> int | None:
    """Return the first counted variable that has more than one value."""
    return next(
        (variable for variable in range(instance.counted) if len(instance.domains[variable]) > 1), None
    )


def split_instance(instance: Instance, variable: int) -> list[Instance]:
    """Return the restrictions of `instance` to the lower and the upper half of the domain of `variable`."""
    domain = instance.domains[variable]
    middle = len(domain) // 2
    return [instance.restrict_domains({variable: values}) for values in (domain[:middle], domain[middle:])]


def describe_restriction(original: Instance, restriction: Instance) -> str:
    """Return " with x=1, y in 2..3" for the domains that differ, or " in total" if none does."""
    domain_pairs = enumerate(zip(restriction.domains, original.domains, strict=True))
    variables = [
        variable for variable, (domain, original_domain) in domain_pairs if domain != original_domain
    ]
    if not variables:
        return " in total"
    described = variables[:MAX_DESCRIBED_VARIABLES]
    text = ", ".join(
        _describe_domain(original, variable, restriction.domains[variable]) for variable in described
    )
    remainder = f" and {len(variables) - len(described):,} more" if len(variables) > len(described) else ""
    return f" with {text}{remainder}"


def _attribute_wrong_sum(
    original: Instance, instance: Instance, variable: int, counts: Counts, half_counts: Sequence[int]
) -> BisectionResult:
    total = sum(half_counts)
    faulty_solver = next(handle for handle, count in counts.items() if count != total)
    halves = " and ".join(
        f"{format_answer(count)} with {_describe_domain(original, variable, half.domains[variable])}"
        for count, half in zip(half_counts, split_instance(instance, variable), strict=True)
    )
    explanation = (
        f"the solver counts {format_answer(counts[faulty_solver])}{describe_restriction(original, instance)}, "
        f"but {halves}, which add up to {format_answer(total)}"
    )
    return BisectionResult(faulty_solver, Witness(WitnessKind.SUM, explanation))


def _attribute_assignment(
    assignment: Solution | None, true_count: int, counts: Counts, is_restricted: bool
) -> BisectionResult:
    faulty_solver, count = next((handle, count) for handle, count in counts.items() if count != true_count)
    claim = f"the solver counts {format_answer(count)}"
    if assignment is None:
        kind, explanation = WitnessKind.MISCOUNT, f"{claim} although a domain is empty"
    elif true_count == 0:
        kind, explanation = WitnessKind.INVALID, f"restricted to this, which is not a solution, {claim}"
    elif count == 0:
        kind, explanation = WitnessKind.MISSING, f"restricted to this solution, {claim}"
    elif count == 2 and is_restricted:
        kind, explanation = WitnessKind.DUPLICATE, f"restricted to this solution, {claim}"
    else:  # nothing shows that the solver has visited the solution at all
        kind, explanation = WitnessKind.MISCOUNT, f"{claim}, but there is only this solution"
    return BisectionResult(faulty_solver, Witness(kind, explanation, assignment))


def _create_partial_result(original: Instance, instance: Instance, counts: Counts) -> BisectionResult:
    if instance is original:
        return BisectionResult(None, None)
    (_, count), (other, other_count) = counts.items()
    explanation = (
        f"the solver counts {format_answer(count)}{describe_restriction(original, instance)}, "
        f"and {other.name} counts {format_answer(other_count)}; the bisection ended there"
    )
    return BisectionResult(None, Witness(WitnessKind.MISCOUNT, explanation))


def _describe_domain(instance: Instance, variable: int, values: Sequence[int]) -> str:
    name = instance.get_variable_name(variable)
    return f"{name}={values[0]}" if len(values) == 1 else f"{name} in {values[0]}..{values[-1]}"
