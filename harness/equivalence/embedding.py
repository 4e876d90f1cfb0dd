"""State the constraints of another model over the variables of a base model, except those that it has already."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ...problems import Compare, Constraint, IfThenElse, In, Instance, IsTrue, Linear, Not, Or
from ...problems.domains import Domain, build_interval_domain
from ...problems.instance import CUSTOM
from ...problems.nodes.expression import to_expression
from ...problems.structural_keys import build_key
from .fragments import (
    Declaration,
    Fragment,
    decompose_model,
    is_subdomain,
    is_total,
    select_dependencies,
    solve_equation,
)

RESULT_INDEX = -1  # of the defined variable, in the key of its definition
MAX_DOMAIN_GROWTH = 16
"""A new variable takes every value of its expression, unless those are this many times its declared range."""


class Embedding:
    """`base`, with added variables that exclude none of its solutions. Equal definitions share one variable."""

    def __init__(self, base: Instance) -> None:
        self.base, self.base_fragment = base, decompose_model(base)
        self.domains = list(base.domains)
        self.representatives = {variable: variable for variable in range(len(base.domains))}
        """For each variable of `base`, the first that has the same definition."""
        self.constants = {
            variable: domain[0] for variable, domain in enumerate(base.domains) if len(domain) == 1
        }
        self._declarations: list[Declaration] = []
        self._variable_by_value: dict[int, int] = {}
        self._variable_by_definition: dict[Hashable, int] = {}
        self._valid_keys: set[Hashable] = set()
        """Of constraints that every solution of `base` satisfies."""
        for declaration in self.base_fragment.declarations:
            self._add_base_declaration(declaration)
        self._valid_keys.update(
            build_key(condition, self.representatives, self.constants)
            for condition in self.base_fragment.conditions
        )

    @property
    def declared_fragment(self) -> Fragment:
        """The auxiliary variables of `base`, and the added ones."""
        return Fragment([*self.base_fragment.declarations, *self._declarations], [])

    def embed_fragment(
        self, fragment: Fragment, indices: dict[int, int], guesses: Mapping[int, int]
    ) -> list[Constraint]:
        """Return conditions that hold exactly if `fragment` does, and add its declared variables to `indices`.

        `indices` maps the variables of `fragment` to those of the embedding. A variable in `guesses` becomes that
        index, unless its definition is known. A free variable with no guess takes its minimum.
        """
        conditions = []
        for declaration in fragment.declarations:
            variable, domain, equation = declaration
            if equation is None:
                indices[variable] = guesses[variable] if variable in guesses else self.add_constant(domain[0])
            elif not self._try_define_variable(declaration, indices, guesses):
                conditions += self.embed_conditions([equation], indices)
            conditions += self.embed_domain(indices[variable], domain)
        return conditions + self.embed_conditions(fragment.conditions, indices)

    def embed_conditions(
        self, conditions: Iterable[Constraint], indices: Mapping[int, int]
    ) -> list[Constraint]:
        """Return `conditions` over the variables `indices`, except those that are known to hold."""
        remapped = (
            condition.remap_variables(indices)
            for condition in conditions
            if build_key(condition, indices, self.constants) not in self._valid_keys
        )
        return [condition for condition in remapped if not _is_entailed(condition, self.domains)]

    def embed_domain(self, index: int, domain: Domain) -> list[Constraint]:
        """Return the condition that the variable `index` is in `domain`, unless it is known to hold."""
        if is_subdomain(self.domains[index], domain) or (index, domain) in self._valid_keys:
            return []
        return [In(Linear([(index, 1)]), domain)]

    def add_variable(self, domain: Domain, equation: Constraint | None = None) -> int:
        """Add a variable with `domain`. Its `equation` must have a solution for all values of the others."""
        index = len(self.domains)
        self.domains.append(domain)
        self._declarations.append(Declaration(index, domain, equation))
        return index

    def add_constant(self, value: int) -> int:
        if value not in self._variable_by_value:
            index = self._variable_by_value[value] = self.add_variable((value,))
            self.constants[index] = value
        return self._variable_by_value[value]

    def build_model(self, constraints: Sequence[Constraint]) -> Instance:
        """Return `base` with `constraints`. Each added variable that they do not depend on is fixed."""
        scope = {variable for constraint in constraints for variable in constraint.scope}
        added = Fragment(select_dependencies(Fragment(self._declarations, []), scope), constraints)
        domains = [*self.base.domains, *((0,) for _ in self._declarations)]
        for variable, domain, _ in added.declarations:
            domains[variable] = domain
        return self.base.replace_unvalidated(
            problem=CUSTOM,
            domains=tuple(domains),
            constraints=(*self.base.constraints, *added.constraints),
            helpers=len(domains) - self.base.counted,
            objective=None,
            origin=None,
            source_map=None,
        )

    def _add_base_declaration(self, declaration: Declaration) -> None:
        variable, domain, equation = declaration
        if equation is not None:
            indices = self.representatives
            if (index := _find_alias(equation, variable, indices)) is None:
                key = self._build_definition_key(equation, variable, indices)
                index = self._variable_by_definition.setdefault(key, variable)
            indices[variable] = index
            self._valid_keys.update([build_key(equation, indices, self.constants), (index, domain)])

    def _try_define_variable(
        self, declaration: Declaration, indices: dict[int, int], guesses: Mapping[int, int]
    ) -> bool:
        """Add the variable of `declaration` to `indices`. Return whether its equation is then known to hold."""
        variable, domain, equation = declaration
        assert equation is not None
        if (index := _find_alias(equation, variable, indices)) is not None:
            indices[variable] = index
            return True
        key = self._build_definition_key(equation, variable, indices)
        index = self._variable_by_definition.get(key)
        if variable in guesses and (index is None or index >= len(self.base.domains)):
            indices[variable] = guesses[variable]
            return False
        if index is None and (key, domain) not in self._variable_by_definition:
            numerator, divisor = solve_equation(equation, variable)
            self._add_definition(key, numerator.remap_variables(indices), divisor, domain)
            index = self._variable_by_definition.get(key)
        indices[variable] = self._variable_by_definition[key, domain] if index is None else index
        return index is not None

    def _add_definition(self, key: Hashable, numerator: Any, divisor: int, domain: Domain) -> None:
        """Add a variable for `numerator` / `divisor`.

        If that can be undefined or far outside `domain`, the variable then takes another value, and is stored under
        `key` and `domain`. Otherwise it is stored under `key`.
        """
        value = numerator if divisor == 1 else numerator // divisor
        low, high = value.compute_bounds(self.domains)
        is_near = high - low <= MAX_DOMAIN_GROWTH * (domain[-1] - domain[0] + 1)
        if divisor == 1 and is_near and is_total(value, self.domains):
            domain = build_interval_domain(low, high)
        else:
            key, value = (key, domain), IfThenElse(value.is_in(domain), value, to_expression(domain[0]))
        if len(domain) == 1:
            self._variable_by_definition[key] = self.add_constant(domain[0])
        else:
            result = Linear([(len(self.domains), 1)])
            self._variable_by_definition[key] = self.add_variable(domain, result == value)

    def _build_definition_key(self, equation: Constraint, variable: int, indices: dict[int, int]) -> Hashable:
        indices[variable] = RESULT_INDEX
        return build_key(equation, indices, self.constants)


def _find_alias(equation: Constraint, variable: int, indices: Mapping[int, int]) -> int | None:
    """Return the index of the other variable if `equation` equates `variable` to one."""
    match equation:
        case Compare(Linear([(left, left_coefficient), (right, right_coefficient)], 0)):
            if left_coefficient == -right_coefficient:
                return indices[right if left == variable else left]
    return None


def _is_entailed(constraint: Constraint, domains: Sequence[Domain]) -> bool:
    """Return True if the bounds of `domains` show that `constraint` always holds."""
    match constraint:
        case Or(operands):
            return any(_is_entailed(operand, domains) for operand in operands)
        case IsTrue(Linear() as expression):
            return expression.compute_bounds(domains) == (1, 1)
        case Not(IsTrue(Linear() as expression)):
            return expression.compute_bounds(domains) == (0, 0)
    return isinstance(constraint, Compare) and constraint.compute_bounds(domains)[0] == 1
