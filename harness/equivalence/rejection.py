"""Explain why the target of a mapping rejects a solution of its source."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from ...problems import Constraint, Instance, Solution
from ...problems.locations import Location, format_location
from ...problems.solution_grid import format_named_constraint, format_source_constraint, truncate_reason
from ...problems.violations import find_violations, load_unsimplified_model
from ...solvers.runtime.clock import clock
from .alignment import Alignment
from .fragments import Fragment, extract_model, iterate_conjuncts, select_dependencies
from .model_operations import eliminate_auxiliary_variables
from .solver_portfolio import InconclusiveError, SolverPortfolio


def explain_rejection(portfolio: SolverPortfolio, alignment: Alignment, solution: Solution) -> str:
    """Return a constraint of the target that the source's `solution` violates, or an infeasible partial assignment."""
    mapping, target = alignment.mapping, alignment.target
    if (variable := mapping.find_unmapped_variable(solution)) is not None:
        return _format_conflict(mapping.source, [variable], solution)
    values = mapping.map_solution(solution)
    if (unsimplified := load_unsimplified_model(target)) is not None:
        for original, _ in _iterate_violations(unsimplified, values):
            if (unsimplified.find_location(original) or Location()).text:
                return format_source_constraint(original, unsimplified)
    for variable, value in enumerate(values):
        if value not in target.domains[variable]:
            return _format_conflict(target, [variable], values)
    for original, conjunct in _iterate_violations(target, values):
        location = target.find_location(original) or Location()
        if location.text:
            return format_source_constraint(original, target)
        return ": ".join(
            filter(None, [format_location(location), _format_violation(alignment, conjunct, values)])
        )
    return _format_conflict(target, _minimize_conflict(portfolio, alignment, values), values)


def _iterate_violations(instance: Instance, values: Solution) -> Iterator[tuple[Constraint, Constraint]]:
    """Yield each constraint of `instance` that the counted `values` violate, with its violated conjunct."""
    pairs = [(item, conjunct) for item in instance.constraints for conjunct in iterate_conjuncts([item])]
    pair_by_id = {id(conjunct): (item, conjunct) for item, conjunct in pairs}
    split_instance = instance.replace_unvalidated(constraints=tuple(conjunct for _, conjunct in pairs))
    return (pair_by_id[id(conjunct)] for conjunct in find_violations(split_instance, values))


def _format_violation(alignment: Alignment, constraint: Constraint, values: Solution) -> str:
    """Format `constraint` of the target, which `values` violate, over the counted variables."""
    target = alignment.target
    declarations = select_dependencies(alignment.determined, constraint.scope)
    constraints = {id(item): item for item in Fragment(declarations, [constraint]).constraints}
    scope = {variable for item in constraints.values() for variable in item.scope}
    domains = (domain if variable in scope else domain[:1] for variable, domain in enumerate(target.domains))
    dependencies = target.replace_unvalidated(domains=tuple(domains), constraints=tuple(constraints.values()))
    inlined = eliminate_auxiliary_variables(dependencies) or ()
    violated = next((item for item in inlined if not item.is_satisfied(values)), None)
    # The text of a constraint has the codes of symbolic values, which the user never wrote.
    if violated is None or not _find_symbolic_variables(target).isdisjoint(violated.scope):
        return _format_conflict(target, filter(range(target.counted).__contains__, scope), values)
    return format_named_constraint(violated, target)


def _minimize_conflict(portfolio: SolverPortfolio, alignment: Alignment, values: Solution) -> list[int]:
    """Return variables whose `values` are infeasible in the target, as few as the timeout permits."""
    deadline, components = clock() + portfolio.timeout, alignment.components
    conflict, candidates = [], list(range(len(values)))

    def is_infeasible(model: Instance, indices: Mapping[int, int], variables: Iterable[int]) -> bool:
        if clock() > deadline:
            raise InconclusiveError
        restriction = {indices[variable]: [values[variable]] for variable in variables if variable in indices}
        return portfolio.find_solution(model.restrict_domains(restriction)) is None

    with suppress(InconclusiveError):
        # One component is infeasible by itself, as they share only variables that `values` determines.
        index = bisect_left(
            range(len(components) - 1),
            True,
            key=lambda last: is_infeasible(*_extract_model(alignment, components[: last + 1]), candidates),
        )
        model, indices = _extract_model(alignment, components[index : index + 1])
        candidates = [variable for variable in candidates if variable in indices]
        while length := bisect_left(
            range(len(candidates)),
            True,
            key=lambda length: is_infeasible(model, indices, [*conflict, *candidates[:length]]),
        ):
            conflict.append(candidates[length - 1])
            candidates = candidates[: length - 1]
        candidates = []
    return [*conflict, *candidates]


def _extract_model(alignment: Alignment, components: Sequence[Fragment]) -> tuple[Instance, dict[int, int]]:
    """Return the model of the target's `components` and the definitions that they use, and its variable indices."""
    constraints = [constraint for component in components for constraint in component.constraints]
    scope = {variable for constraint in constraints for variable in constraint.scope}
    constraints += Fragment(select_dependencies(alignment.determined, scope), []).constraints
    return extract_model(constraints, alignment.target.domains)


def _find_symbolic_variables(instance: Instance) -> set[int]:
    """Return the counted variables of `instance` that have labels other than those of Booleans."""
    symbolic_variables, start = set(), 0
    for name in instance.counted_names:
        if any(label.lower() not in ("false", "true") for _, label in name.labels):
            symbolic_variables.update(range(start, start + name.size))
        start += name.size
    return symbolic_variables


def _format_conflict(instance: Instance, variables: Iterable[int], values: Solution) -> str:
    assignments = [
        instance.format_variable_assignment(variable, values[variable]) for variable in sorted(variables)
    ]
    if not assignments:
        return "having no solution"
    return truncate_reason(f"having no solution with {' and '.join(assignments)}")
