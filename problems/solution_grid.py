"""A solution, right or wrong, as plain data that any report can draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from .arrays import Name
from .domains import format_domain_set
from .errors import InputError, describe_user_error
from .instance import CUSTOM, Instance, Solution
from .locations import Definition, Location, format_location
from .nodes import Constraint
from .objective import format_scaling
from .problem import Problem
lazy from .violations import find_violations, load_unsimplified_model

MAX_CONFLICTS = 200
MAX_REASON_LENGTH = 200


@dataclass(frozen=True)
class SolutionGrid:
    """Benchmark stores and result JSON use the field names as keys, so they must not change."""

    cells: list[list[str]]
    is_board: bool
    blocked: list[list[int]]
    """[row, column] of each square that the instance does not allow."""
    conflicts: list[list[int]]
    """Groups of variables that violate the model. On a board, a variable is a row."""
    captions: list[str] = field(default_factory=list)
    """For each row, the name of its variables, if they have names."""
    reasons: list[str] = field(default_factory=list)
    """The violated domains and constraints, with the model's variable names."""


def build_solution_grid(problem: Problem, instance: Instance, solution: Solution) -> SolutionGrid:
    """Build the grid of the counted variables. `solution` may omit the auxiliary variables."""
    if len(solution) not in (instance.counted, len(instance.domains)):
        return SolutionGrid([list(map(str, solution))], False, [], [])
    picture = _draw_solution(problem, instance, solution)
    if instance.allows(solution):
        return picture
    is_complete = len(solution) == len(instance.domains)
    conflicts = (
        [list(group) for group in instance.find_conflicts(solution)[:MAX_CONFLICTS]] if is_complete else []
    )
    return replace(picture, conflicts=conflicts, reasons=describe_violations(instance, solution))


def build_witness_grid(problem: Problem, instance: Instance, solution: Solution) -> SolutionGrid:
    """Build the grid of a witness, with the default layout if `problem.draw` fails on the invalid `solution`."""
    try:
        return build_solution_grid(problem, instance, solution)
    except InputError:
        return build_solution_grid(Problem(), instance, solution)


def build_initial_grid(problem: Problem, instance: Instance) -> SolutionGrid:
    """Build the board before search. A row with one remaining square shows its piece there."""
    rows, columns = instance.domains[: instance.counted], range(instance.n)
    placed = [domain[0] if len(domain) == 1 else None for domain in rows]
    cells = [
        [problem.piece if column == piece_column else "" for column in columns] for piece_column in placed
    ]
    return SolutionGrid(cells, True, _find_blocked_squares(instance, placed), [])


def _find_blocked_squares(instance: Instance, pieces: Sequence[int | None]) -> list[list[int]]:
    return [
        [row, column]
        for row, domain in enumerate(instance.domains[: instance.counted])
        for column in range(instance.n)
        # A row with one square is a placed piece, whose other squares need no marks.
        if (len(domain) != 1 or column == pieces[row]) and column not in domain
    ]


def _draw_solution(problem: Problem, instance: Instance, solution: Solution) -> SolutionGrid:
    values = instance.project_solution(solution)
    if problem.piece and not all(0 <= column < instance.n for column in values):
        problem = Problem()
    if instance.names and not problem.piece and type(problem).draw is Problem.draw:
        rows = list(_iterate_named_rows(instance.names, values))
        return SolutionGrid([cells for _, cells in rows], False, [], [], [caption for caption, _ in rows])
    blocked = _find_blocked_squares(instance, values) if problem.piece else []
    try:
        cells = [[str(cell) for cell in row] for row in problem.draw(instance.n, values)]
    except Exception as error:
        raise InputError(
            f"{problem.name}: draw must return rows of cells: {describe_user_error(error)}"
        ) from error
    return SolutionGrid(cells, bool(problem.piece), blocked, [])


def _iterate_named_rows(names: tuple[Name, ...], values: Solution) -> Iterator[tuple[str, list[str]]]:
    """Yield a row for each scalar variable, and for each innermost row of an array."""
    start = 0
    for name in names:
        if start + name.size <= len(values):
            yield from name.iterate_rows(values[start : start + name.size])
        start += name.size


def describe_violations(instance: Instance, solution: Solution) -> list[str]:
    """Describe the domains and the user's constraints that `solution` violates, at most MAX_CONFLICTS of them."""
    variables = [
        variable for variable, value in enumerate(solution) if value not in instance.domains[variable]
    ]
    constraints = find_violations(instance, solution)
    if not variables and not constraints:
        return []
    unsimplified = load_unsimplified_model(instance)
    if unsimplified and (descriptions := describe_violations(unsimplified, solution[: instance.counted])):
        return descriptions
    reasons = chain(
        (f"{instance.get_variable_name(variable)} cannot be {solution[variable]}" for variable in variables),
        (_describe_violation(constraint, instance) for constraint in constraints),
    )
    # One of the user's constraints may have been translated to several.
    return list(dict.fromkeys(islice(reasons, MAX_CONFLICTS)))


def _describe_violation(constraint: Constraint, instance: Instance) -> str:
    (entry,) = instance.source_map.find_entries([constraint]) if instance.source_map else (None,)
    # Another constraint may share the subexpression, and be the one that restricts its domain.
    verb = "violates the domain of a subexpression of" if isinstance(entry, Definition) else "violates"
    return f"{verb} {format_source_constraint(constraint, instance)}"


def format_named_constraint(constraint: Constraint, instance: Instance) -> str:
    return truncate_reason(constraint.format_text(instance.get_variable_name))


def format_source_constraint(constraint: Constraint, instance: Instance) -> str:
    """Format `constraint` of `instance` as the user wrote it, after its location. Without a source, use its formula."""
    location = instance.find_location(constraint) or Location()
    text = truncate_reason(location.text) or format_named_constraint(constraint, instance)
    return ": ".join(filter(None, [format_location(location), text]))


def truncate_reason(text: str) -> str:
    return text if len(text) <= MAX_REASON_LENGTH else f"{text[:MAX_REASON_LENGTH]}…"


def iterate_model_description(instance: Instance) -> Iterator[str]:
    """Yield the text of a small model. The constraints of a catalogue problem are replaced by its name."""
    for variable, domain in enumerate(instance.domains):
        suffix = ", a helper" if variable >= instance.counted else ""
        yield f"{instance.get_variable_name(variable)} in {format_domain_set(domain)}{suffix}"
    if instance.problem != CUSTOM:
        yield f"the rules of {instance.problem}"
    else:
        yield from (format_named_constraint(constraint, instance) for constraint in instance.constraints)
    if (objective := instance.objective) is not None:
        text = format_scaling(objective, objective.expression.format_text(instance.get_variable_name))
        yield f"{'maximize' if objective.is_maximised else 'minimize'} {text}"
