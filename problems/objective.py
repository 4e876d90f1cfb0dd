"""An objective as a number, as a constraint, and as one variable, which is what other tools optimise."""

import math
from collections.abc import Sequence
lazy from fractions import Fraction

from .domains import build_interval_domain
from .errors import InputError
from .instance import CUSTOM, Instance, Objective
from .nodes import Compare, IfThenElse, Linear, Sum
from .nodes.expression import Expression, Undefined, to_expression, walk_nodes
from .nodes.sums import sum_expressions
from .rationals import Rational, format_rational, normalize_rational

MAX_SCALED_MAGNITUDE = 10**15  # the limit of `cpsat`, without which no second family confirms an optimum


def build_weighted_objective(
    terms: Sequence[tuple[Expression, Rational]], offset: Rational, is_maximised: bool
) -> Objective:
    """Build the objective `sum(weight * expression) + offset` from the (expression, weight) pairs in `terms`.

    It is scaled only if a weight or `offset` is not whole.
    """
    denominator = math.lcm(*(weight.denominator for _, weight in terms))
    weights = [int(weight * denominator) for _, weight in terms]
    expressions = [expression for expression, _ in terms]
    if denominator == offset.denominator == 1:
        return Objective(
            sum_expressions(map(Sum.scale_expression, expressions, weights)) + int(offset), is_maximised
        )
    divisor = math.gcd(*weights) or 1
    return Objective(
        sum_expressions(map(Sum.scale_expression, expressions, (weight // divisor for weight in weights))),
        is_maximised,
        normalize_rational(Fraction(divisor, denominator)),
        normalize_rational(offset),
    )


def evaluate_objective(instance: Instance, solution: Sequence[int]) -> Rational:
    """Return the user's exact objective value of `solution`, with the scale and the offset applied."""
    assert instance.objective is not None
    return scale_value(instance.objective, evaluate_unscaled_objective(instance, solution))


def scale_value(objective: Objective, expression_value: int) -> Rational:
    """Return the user's value of `objective` where its integer expression equals `expression_value`."""
    return normalize_rational(objective.scale * expression_value + objective.offset)


def unscale_value(objective: Objective, user_value: Rational) -> int:
    """Return the value of the integer expression of `objective` whose user's value is nearest to `user_value`."""
    return round(Fraction(user_value - objective.offset) / objective.scale)


def format_scaling(objective: Objective, expression_text: str) -> str:
    """Format the user's value of `objective`, given `expression_text` for its integer expression."""
    if not objective.is_scaled:
        return expression_text
    text = f"{format_rational(objective.scale)} * ({expression_text})"
    if objective.offset:
        text += f" {'+' if objective.offset > 0 else '-'} {format_rational(abs(objective.offset))}"
    return text


def check_objective_range(instance: Instance, label: str) -> None:
    """Raise InputError, naming `label`, if the scaled objective of `instance` is too large to be optimised exactly."""
    if instance.objective is None or not instance.objective.is_scaled:
        return
    bounds = instance.objective.expression.compute_bounds([domain or (0,) for domain in instance.domains])
    if (magnitude := max(map(abs, bounds))) > MAX_SCALED_MAGNITUDE:
        raise InputError(
            f"{label}: cannot compute the exact optimum: scaled to integers, the float objective reaches about "
            f"10^{math.log10(magnitude):.0f}, and the limit is 10^{math.log10(MAX_SCALED_MAGNITUDE):.0f}. "
            "Round its coefficients to fewer decimals, or use --ask count or --ask exists"
        )


def build_total_expression(instance: Instance) -> Expression:
    """Return the objective expression of `instance`, with its worst value where it is undefined."""
    assert instance.objective is not None
    expression, domains = instance.objective.expression, [domain or (0,) for domain in instance.domains]
    if not any(node.get_partial_field(domains) for node in walk_nodes(expression)):
        return expression
    values = build_interval_domain(*expression.compute_bounds(domains))
    worst = to_expression(values[0 if instance.objective.is_maximised else -1])
    return IfThenElse(expression.is_in(values), expression, worst)


def add_objective_variable(instance: Instance) -> Instance:
    """Append an auxiliary variable that equals the objective, or its worst value where it is undefined."""
    if instance.objective is None:
        return instance
    domains = [domain or (0,) for domain in instance.domains]
    values = build_interval_domain(*instance.objective.expression.compute_bounds(domains))
    variable, expression = Linear([(len(domains), 1)]), build_total_expression(instance)
    return instance.replace_unvalidated(
        domains=(*instance.domains, values),
        constraints=(*instance.constraints, variable == expression),
        helpers=instance.helpers + 1,
        objective=instance.objective._replace(expression=variable),
    )


def evaluate_unscaled_objective(instance: Instance, solution: Sequence[int]) -> int:
    """Evaluate the unscaled integer expression on `solution`. Where it is undefined, return its worst value."""
    assert instance.objective is not None
    expression, is_maximised = instance.objective.expression, instance.objective.is_maximised
    try:
        return expression.compute_value(solution)
    except Undefined:
        return expression.compute_bounds(instance.domains)[0 if is_maximised else 1]


def add_objective_bound(instance: Instance, relation: str, value: int) -> Instance:
    """Return a custom model of the solutions whose objective is defined and has `relation` to `value`."""
    assert instance.objective is not None
    constraints = (*instance.constraints, Compare(instance.objective.expression, relation, value))
    return instance.replace_unvalidated(problem=CUSTOM, constraints=constraints, objective=None, origin=None)


def restrict_to_better_solutions(instance: Instance, solution: Sequence[int]) -> Instance:
    """Return a custom model of the solutions whose objective is strictly better than that of `solution`."""
    assert instance.objective is not None
    relation = ">" if instance.objective.is_maximised else "<"
    return add_objective_bound(instance, relation, evaluate_unscaled_objective(instance, solution))
