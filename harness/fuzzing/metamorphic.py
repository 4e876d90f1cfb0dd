"""Metamorphic relations, which need no second solver: derive instances whose counts add up to the original's."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

from ...problems import AllDifferent, Compare, Constraint, Implies, Instance, Linear, Or
from ...problems.catalogue import CATALOGUE
from ...problems.queens_detection import is_queens

MAX_CHANGED_CONSTRAINTS = 40
MAX_REIFIED_SCOPE = 20  # a reified global constraint is decomposed

type Transformation = Callable[[Instance, Random], list[Instance]]


def transform_board(board: Instance, random: Random) -> list[Instance]:
    """Rotate or reflect `board` by one of its seven non-trivial symmetries."""
    last, symmetry = board.n - 1, random.randrange(1, 8)
    allowed: dict[int, list[int]] = {row: [] for row in range(board.n)}
    for row, domain in enumerate(board.domains):
        for column in domain:
            new_row, new_column = (column, row) if symmetry & 1 else (row, column)
            allowed[last - new_row if symmetry & 2 else new_row].append(
                last - new_column if symmetry & 4 else new_column
            )
    return [CATALOGUE["queens"].instance(board.n).restrict_domains(allowed)]


def permute_variables(instance: Instance, random: Random) -> list[Instance]:
    return [reorder_variables(instance, sample_variable_order(instance, random))]


def sample_variable_order(instance: Instance, random: Random) -> list[int]:
    """Return the variables of `instance` in a random order, with the counted ones first."""
    groups = range(instance.counted), range(instance.counted, len(instance.domains))
    return [old for group in groups for old in random.sample(group, len(group))]


def reorder_variables(instance: Instance, order: Sequence[int]) -> Instance:
    """Return `instance` without its names, and with the variable `order[i]` at the index i."""
    new_indices, objective = {old: new for new, old in enumerate(order)}, instance.objective
    return instance.replace_unvalidated(
        domains=tuple(instance.domains[old] for old in order),
        constraints=tuple(constraint.remap_variables(new_indices) for constraint in instance.constraints),
        objective=objective
        and objective._replace(expression=objective.expression.remap_variables(new_indices)),
        names=(),
    )


def shuffle_constraints(instance: Instance, random: Random) -> list[Instance]:
    constraints = random.sample(instance.constraints, len(instance.constraints))
    return [instance.replace_unvalidated(constraints=tuple(constraints))]


def reify_constraints(instance: Instance, random: Random) -> list[Instance]:
    """Replace some constraints C by `p -> C` and `~p -> C`, where p is a random condition."""
    constraints = list(instance.constraints)
    for index in _sample_items(range(len(constraints)), random):
        if len((constraint := constraints[index]).scope) <= MAX_REIFIED_SCOPE:
            condition = _generate_condition(instance, random)
            constraints[index] = Implies(condition, constraint)
            constraints.append(Implies(~condition, constraint))
    return [instance.replace_unvalidated(constraints=tuple(constraints))]


def add_implied_constraints(instance: Instance, random: Random) -> list[Instance]:
    """Add the sums of adjacent linear constraints, which usually share variables, and consequences of others."""
    linear_constraints = [
        constraint
        for constraint in instance.constraints
        if isinstance(constraint, Compare)
        and isinstance(constraint.expression, Linear)
        and constraint.relation != "!="
    ]
    implied: list[Constraint] = [
        Compare(left.expression + right.expression, "==" if left.relation == right.relation == "==" else "<=")
        for left, right in _sample_items(list(pairwise(linear_constraints)), random)
    ]
    for constraint in _sample_items(instance.constraints, random):
        if (
            isinstance(constraint, AllDifferent)
            and not constraint.exceptions
            and len(constraint.expressions) > 1
        ):
            left, right = random.sample(constraint.expressions, 2)
            implied.append(left != right)
        elif len(constraint.scope) <= MAX_REIFIED_SCOPE and random.random() < 0.5:
            implied.append(Or([constraint, _generate_condition(instance, random)]))
        else:
            implied.append(constraint)
    return [instance.replace_unvalidated(constraints=(*instance.constraints, *implied))]


def split_domain(instance: Instance, random: Random) -> list[Instance]:
    if not instance.counted:
        return [instance]
    variable = random.randrange(instance.counted)
    values = random.sample(instance.domains[variable], len(instance.domains[variable]))
    return [instance.restrict_domains({variable: values[side::2]}) for side in (0, 1)]


def get_transformations(instance: Instance) -> list[Transformation]:
    """Return the transformations for a generated `instance`, none of which makes it larger."""
    return (
        [transform_board, split_domain]
        if is_queens(instance)
        else [permute_variables, shuffle_constraints, split_domain]
    )


def _generate_condition(instance: Instance, random: Random) -> Constraint:
    """Return an upper bound on a random counted variable, or a true constraint if none has two values."""
    variables = [variable for variable in range(instance.counted) if len(instance.domains[variable]) > 1]
    if not variables:
        return Compare(0, "==")
    domain = instance.domains[variable := random.choice(variables)]
    return Linear([(variable, 1)]) <= domain[random.randrange(len(domain) - 1)]


def _sample_items[Item](items: Sequence[Item], random: Random) -> list[Item]:
    return random.sample(items, min(len(items), random.randint(1, MAX_CHANGED_CONSTRAINTS)))
