"""Variants of a user's model. Each solution of a variant is one of the model, with the same objective value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from ...problems import Compare, Instance, Linear, Solution
from ...problems.domains import build_interval_domain, compute_complement
from ...problems.instance import CUSTOM
from ...problems.objective import evaluate_unscaled_objective
from ...problems.provenance import Rewrite
from .metamorphic import (
    add_implied_constraints,
    reify_constraints,
    reorder_variables,
    sample_variable_order,
    shuffle_constraints,
)

MAX_SEED = 10**6
HOLE_PROBABILITY = 0.1
_TRANSFORMATIONS = {
    Rewrite.IMPLIED: add_implied_constraints,
    Rewrite.REIFIED: reify_constraints,
    Rewrite.REORDERED: shuffle_constraints,
}


@dataclass(frozen=True)
class Variant:
    instance: Instance
    steps: tuple[str, ...] = ()
    """What was done to the model, in words."""
    order: Sequence[int] | None = None
    """For each variable, its index in the model. None if the variables have the same order."""

    @property
    def description(self) -> str:
        return ", ".join(self.steps) or "unchanged"

    def convert_from_model(self, solution: Solution) -> Solution:
        return solution if self.order is None else tuple(solution[old] for old in self.order)

    def convert_to_model(self, solution: Solution) -> Solution:
        if self.order is None:
            return solution
        return tuple(value for _, value in sorted(zip(self.order, solution, strict=True)))

    def add_step(self, instance: Instance, step: str) -> Variant:
        return replace(self, instance=instance, steps=(*self.steps, step))


def list_unfixed_variables(instance: Instance) -> list[int]:
    """Return the counted variables that have several values. `native` cannot restrict most auxiliary ones."""
    return [variable for variable in range(instance.counted) if len(instance.domains[variable]) > 1]


def fix_part(variant: Variant, solution: Solution, free_fraction: float, random: Random) -> Variant:
    """Fix all but `free_fraction` of the variables to `solution`. The free ones are scattered, or consecutive."""
    variables = list_unfixed_variables(variant.instance)
    if random.random() < 0.5:
        random.shuffle(variables)
    else:
        start = random.randrange(len(variables) + 1)
        variables = variables[start:] + variables[:start]
    fixed_variables = variables[round(free_fraction * len(variables)) :]
    instance = variant.instance.restrict_domains(
        {variable: [solution[variable]] for variable in fixed_variables}
    )
    return variant.add_step(instance, f"with {len(fixed_variables):,} of {len(variables):,} variables fixed")


def tighten_bounds(variant: Variant, solution: Solution, width_fraction: float, random: Random) -> Variant:
    """Keep about `width_fraction` of each domain's width around the value in `solution`, sometimes with a hole."""
    allowed = {}
    for variable in list_unfixed_variables(variant.instance):
        domain, value = variant.instance.domains[variable], solution[variable]
        width = width_fraction * (domain[-1] - domain[0])
        # Randomised rounding, so that some Boolean variables stay free.
        low, high = (value + sign * int(width * random.random() + random.random()) for sign in (-1, 1))
        hole = random.randint(low, high)
        has_hole = hole != value and random.random() < HOLE_PROBABILITY
        allowed[variable] = compute_complement([hole] if has_hole else [], low, high)
    return variant.add_step(variant.instance.restrict_domains(allowed), "with tightened bounds")


def bound_objective(variant: Variant, solution: Solution, is_native: bool) -> Variant:
    """Exclude the solutions that are worse than `solution`. `native` can restrict only a named variable."""
    instance, objective = variant.instance, variant.instance.objective
    if objective is None:
        return variant
    value = evaluate_unscaled_objective(instance, solution)
    variable = objective.expression.variable if isinstance(objective.expression, Linear) else None
    if variable is not None and variable < sum(name.size for name in instance.names):
        domain = instance.domains[variable]
        bounds = (value, domain[-1]) if objective.is_maximised else (domain[0], value)
        instance = instance.restrict_domains({variable: build_interval_domain(*bounds)})
    elif is_native:
        return variant
    else:
        bound = Compare(objective.expression, ">=" if objective.is_maximised else "<=", value)
        instance = _detach_instance(instance).replace_unvalidated(constraints=(*instance.constraints, bound))
    return variant.add_step(instance, "with a bound on the objective")


def rewrite_variant(
    variant: Variant, rewrites: Sequence[Rewrite], is_native: bool, random: Random
) -> Variant:
    """Apply `rewrites`, which preserve the solutions. `native` applies them itself, to the input of its engine."""
    if not rewrites:
        return variant
    instance, order, steps = variant.instance, variant.order, (*variant.steps, *rewrites)
    if is_native:
        assert instance.origin is not None
        origin = instance.origin._replace(
            rewrites=tuple((rewrite, random.randrange(MAX_SEED)) for rewrite in rewrites)
        )
        return Variant(instance.replace_unvalidated(origin=origin), steps, order)
    instance = _detach_instance(instance)
    for rewrite in rewrites:
        if rewrite is Rewrite.RENAMED:
            assert order is None
            instance = reorder_variables(instance, order := sample_variable_order(instance, random))
        else:
            (instance,) = _TRANSFORMATIONS[rewrite](instance, random)
    return Variant(instance, steps, order)


def _detach_instance(instance: Instance) -> Instance:
    """Return `instance` as a model of no file or problem, so that its constraints may change."""
    return instance.replace_unvalidated(problem=CUSTOM, origin=None, source_map=None)
