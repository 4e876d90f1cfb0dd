"""A model as declarations of auxiliary variables and conditions on them, and its independent components."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ...problems import And, Compare, Constraint, Expression, Instance, Linear
from ...problems.domains import Domain, build_interval_domain, compute_intersection
from ...problems.instance import CUSTOM
from ...problems.lowering.functional_dependencies import build_equation, iterate_auxiliary_variables
from ...problems.nodes.expression import to_expression, walk_nodes
from ...problems.union_find import find_roots


class Declaration(NamedTuple):
    """An auxiliary variable. It is free if it has no equation and several values."""

    variable: int
    domain: Domain
    equation: Constraint | None = None

    @property
    def is_free(self) -> bool:
        return self.equation is None and len(self.domain) > 1


class Fragment(NamedTuple):
    """Part of a model. An equation uses only the variables declared before it, and those outside the fragment."""

    declarations: Sequence[Declaration]
    conditions: Sequence[Constraint]

    @property
    def free_declarations(self) -> list[Declaration]:
        return [declaration for declaration in self.declarations if declaration.is_free]

    @property
    def constraints(self) -> list[Constraint]:
        equations = (declaration.equation for declaration in self.declarations)
        return [*(equation for equation in equations if equation is not None), *self.conditions]

    def concatenate(self, other: Fragment) -> Fragment:
        return Fragment([*self.declarations, *other.declarations], [*self.conditions, *other.conditions])


def fill_empty_domains(instance: Instance) -> Instance:
    """Return a model that is equivalent to `instance` and has no empty domain."""
    if all(instance.domains):
        return instance
    domains = tuple(domain or (0,) for domain in instance.domains)
    return instance.replace_unvalidated(domains=domains, constraints=(Compare(0, "!="),))


def apply_unary_constraints(instance: Instance) -> Instance:
    """Return `instance` with the domains of its counted variables reduced by the comparisons of one variable."""
    domains = list(instance.domains)
    for constraint in instance.constraints:
        match constraint:
            case Compare(Linear([(variable, _)])) if variable < instance.counted and domains[variable]:
                domains[variable] = constraint.filter_domain(domains[variable])
    return instance.replace_unvalidated(domains=tuple(domains))


def decompose_model(instance: Instance) -> Fragment:
    """Return the fragment of all constraints and auxiliary variables of `instance`, which has no empty domain."""
    constraints = tuple(iterate_conjuncts(instance.constraints))
    order = list(iterate_auxiliary_variables(instance.replace_unvalidated(constraints=constraints)))
    domains, equation_ids = instance.domains, {id(equation) for _, equation in order}
    fixed = [(v, None) for v in range(instance.counted, len(domains)) if len(domains[v]) == 1]
    return Fragment(
        [Declaration(variable, domains[variable], equation) for variable, equation in (*fixed, *order)],
        [constraint for constraint in constraints if id(constraint) not in equation_ids],
    )


def iterate_conjuncts(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    for constraint in constraints:
        if isinstance(constraint, And):
            yield from iterate_conjuncts(constraint.operands)
        else:
            yield constraint


def split_determined(fragment: Fragment) -> tuple[Fragment, Fragment]:
    """Return the part of `fragment` that depends on no free variable, and the remainder."""
    if not fragment.free_declarations:
        return fragment, Fragment([], [])
    dependent: set[int] = set()
    for declaration in fragment.declarations:
        equation = declaration.equation
        if declaration.is_free or (equation is not None and not dependent.isdisjoint(equation.scope)):
            dependent.add(declaration.variable)
    declarations, conditions = ([], []), ([], [])
    for declaration in fragment.declarations:
        declarations[declaration.variable in dependent].append(declaration)
    for condition in fragment.conditions:
        conditions[not dependent.isdisjoint(condition.scope)].append(condition)
    return Fragment(declarations[0], conditions[0]), Fragment(declarations[1], conditions[1])


def split_components(fragment: Fragment, domains: Sequence[Domain]) -> list[Fragment]:
    """Split `fragment` into parts that share no declared variable.

    A definition that nothing uses and that always holds within `domains` is dropped, as it would join its operands.
    """
    used = {variable for condition in fragment.conditions for variable in condition.scope}
    declarations = []
    for declaration in reversed(fragment.declarations):
        if declaration.variable in used or not _is_always_satisfiable(declaration, domains):
            declarations.append(declaration)
            if declaration.equation is not None:
                used.update(declaration.equation.scope)
    fragment = Fragment(declarations[::-1], fragment.conditions)
    declared = {declaration.variable for declaration in declarations}
    scopes = (filter(declared.__contains__, constraint.scope) for constraint in fragment.constraints)
    roots = {variable: variable for variable in declared} | find_roots(
        chain.from_iterable(map(pairwise, scopes))
    )
    components: defaultdict[int | None, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for declaration in fragment.declarations:
        components[roots[declaration.variable]][0].append(declaration)
    for condition in fragment.conditions:
        components[next((roots[v] for v in condition.scope if v in roots), None)][1].append(condition)
    return [Fragment(*component) for component in components.values()]


def _is_always_satisfiable(declaration: Declaration, domains: Sequence[Domain]) -> bool:
    if declaration.equation is None:
        return True
    value, divisor = solve_equation(declaration.equation, declaration.variable)
    if divisor != 1 or not is_total(value, domains):
        return False
    return is_subdomain(build_interval_domain(*value.compute_bounds(domains)), declaration.domain)


def select_dependencies(fragment: Fragment, variables: Collection[int]) -> list[Declaration]:
    """Return the declarations in `fragment` of `variables`, and of all that their equations use."""
    required, declarations = set(variables), []
    for declaration in reversed(fragment.declarations):
        if declaration.variable in required:
            declarations.append(declaration)
            if declaration.equation is not None:
                required.update(declaration.equation.scope)
    return declarations[::-1]


def extract_model(
    constraints: Sequence[Constraint], domains: Sequence[Domain]
) -> tuple[Instance, dict[int, int]]:
    """Return the model of `constraints` alone, and the index in it of each of their variables."""
    variables = sorted({variable for constraint in constraints for variable in constraint.scope})
    indices = {variable: index for index, variable in enumerate(variables)}
    model = Instance(CUSTOM, 0, ()).replace_unvalidated(
        domains=tuple(domains[variable] for variable in variables),
        constraints=tuple(constraint.remap_variables(indices) for constraint in constraints),
    )
    return model, indices


def solve_equation(equation: Constraint, variable: int) -> tuple[Expression, int]:
    """Return a numerator and a positive divisor whose exact quotient is the value of `variable` in `equation`."""
    _, coefficient, expression = build_equation(variable, equation)
    remainder = to_expression(expression - Linear([(variable, coefficient)]))
    return to_expression(-remainder if coefficient > 0 else remainder), abs(coefficient)


def is_total(expression: Expression, domains: Sequence[Domain]) -> bool:
    """Return whether `expression` is defined everywhere within `domains`."""
    for node in walk_nodes(expression):
        if (partial_field := node.get_partial_field(domains)) is not None:
            field, defined_values = partial_field
            values = build_interval_domain(*getattr(node, field).compute_bounds(domains))
            if not is_subdomain(values, defined_values):
                return False
    return True


def is_subdomain(domain: Domain, other_domain: Domain) -> bool:
    return domain == other_domain or compute_intersection(domain, other_domain) == domain
