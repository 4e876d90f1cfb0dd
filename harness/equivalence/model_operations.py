"""Extend a model with constraints or with another's counted variables, and eliminate its auxiliary variables."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...problems import Constraint, Expression, Instance, Linear, Sum, Table
from ...problems.domains import Domain, from_runs, get_domain_runs
from ...problems.instance import CUSTOM
from ...problems.lowering.functional_dependencies import find_complete_definitions
from ...problems.nodes.expression import to_expression
from ...problems.nodes.sums import sum_expressions
from .fragments import solve_equation
from .value_mapping import CodeOverrides
from .variable_mapping import VariableMapping

MAX_INLINED_NODES = 2_000_000
MAX_INLINED_DEPTH = 40
MAX_RECODING_ROWS = 4096


def add_constraints(instance: Instance, *constraints: Constraint) -> Instance:
    """Return `instance` with `constraints` added, and without its objective and origin."""
    return instance.replace_unvalidated(
        problem=CUSTOM, constraints=(*instance.constraints, *constraints), objective=None, origin=None
    )


def fix_variables(instance: Instance, values: Sequence[int]) -> Instance:
    """Return `instance` with its first variables fixed to `values`."""
    return instance.restrict_domains({variable: [value] for variable, value in enumerate(values)})


def embed_counted_variables(mapping: VariableMapping) -> tuple[Instance, list[int], dict[int, Domain]]:
    """Extend the source of `mapping` so that it has a variable for each counted variable of the target.

    Return the extended model, the indices of those variables, and the domains that the target requires.
    """
    source, target = mapping.source, mapping.target
    domains, recodings = list(source.domains), []
    indices, required_domains = [0] * target.counted, {}
    for source_variable, target_variable in mapping.pairs:
        if target_variable is None:
            required_domains[source_variable] = (0,)
            continue
        target_domain, index = target.domains[target_variable], len(domains)
        if source_variable is None:
            domains.append((0,))
        elif overrides := mapping.overrides.get(source_variable):
            domain, recoding = _build_recoding(
                source_variable, index, domains[source_variable], target_domain, overrides
            )
            domains.append(domain)
            recodings.append(recoding)
        else:
            index = source_variable
        indices[target_variable], required_domains[index] = index, target_domain
    instance = source.replace_unvalidated(domains=tuple(domains), helpers=len(domains) - source.counted)
    return add_constraints(instance, *recodings), indices, required_domains


def _build_recoding(
    source: int, target: int, source_domain: Domain, target_domain: Domain, overrides: CodeOverrides
) -> tuple[Domain, Constraint]:
    """Return a domain for the variable `target`, and a constraint that makes it `source` with `overrides`.

    A value with no equivalent maps to a code outside `target_domain`.
    """
    invalid_code = target_domain[-1] + 1 if target_domain else 0
    codes = {old: invalid_code if new is None else new for old, new in overrides.items()}
    if len(source_domain) <= MAX_RECODING_ROWS:
        rows = [(code, codes.get(code, code)) for code in source_domain]
        return from_runs((code, code) for _, code in rows), Table([source, target], rows)
    variable = Linear([(source, 1)])
    value = sum_expressions([variable, *((variable == old) * (new - old) for old, new in codes.items())])
    domain = from_runs([*get_domain_runs(source_domain), *((code, code) for code in codes.values())])
    return domain, Linear([(target, 1)]) == value


def eliminate_auxiliary_variables(instance: Instance) -> list[Constraint] | None:
    """Return the constraints of `instance` over its counted variables alone, which can be negated.

    Return None if an auxiliary variable has no definition, or inlining exceeds a size limit.
    """
    definitions = find_complete_definitions(instance)
    if definitions is None or not all(instance.domains):
        return None
    inliner = _Inliner(instance)
    equation_ids = {id(equation) for _, equation in definitions}
    try:
        conditions = [
            condition
            for variable, equation in definitions
            for condition in inliner.define_variable(variable, equation)
        ]
        constraints = [
            inliner.inline_node(constraint)
            for constraint in instance.constraints
            if id(constraint) not in equation_ids
        ]
    except OverflowError:
        return None
    return constraints + conditions


class _Inliner:
    """Replaces auxiliary variables by their definitions. Raises OverflowError at a size limit."""

    def __init__(self, instance: Instance) -> None:
        self.domains = instance.domains
        self.definitions: dict[int, Any] = {
            variable: to_expression(instance.domains[variable][0])
            for variable in range(instance.counted, len(instance.domains))
        }
        self.definition_sizes: dict[int, int] = {}
        self.definition_depths: dict[int, int] = {}
        self.node_count = 0

    def define_variable(self, variable: int, equation: Any) -> Iterator[Constraint]:
        """Solve `equation` for `variable`, and yield the conditions for the result to be in its domain."""
        numerator, divisor = solve_equation(equation, variable)
        previous_node_count = self.node_count
        value = self.inline_node(numerator)
        depth = 3 + max((self.definition_depths.get(operand, 0) for operand in numerator.scope), default=0)
        if depth > MAX_INLINED_DEPTH:
            raise OverflowError
        self.definition_sizes[variable] = self.node_count - previous_node_count
        self.definition_depths[variable] = 0 if isinstance(value, Linear) else depth
        if divisor > 1:
            yield value % divisor == 0
            value //= divisor
        self.definitions[variable] = _unwrap_sum(value)
        yield self.definitions[variable].is_in(self.domains[variable])

    def inline_node(self, node: Expression) -> Any:
        self.node_count += node.node_size
        if isinstance(node, Linear):
            self.node_count += sum(self.definition_sizes.get(variable, 0) for variable in node.scope)
        if self.node_count > MAX_INLINED_NODES:
            raise OverflowError
        if isinstance(node, Sum):
            terms = zip(node.coefficients, node.parts, strict=True)
            addends = [self.inline_node(operand) * coefficient for coefficient, operand in terms]
            return sum_expressions([self.inline_node(node.linear), *addends])
        if isinstance(node, Linear):
            addends = [
                self.definitions.get(variable, Linear([(variable, 1)])) * coefficient
                for variable, coefficient in node.terms
            ]
            return _unwrap_sum(sum_expressions([*addends, node.constant]))
        return node.rebuild_node(self.inline_node)


def _unwrap_sum(node: Any) -> Any:
    """Return the only operand of `node` if it is a sum of one, or else `node`."""
    if isinstance(node, Sum) and node.coefficients == (1,) and node.linear.key() == ((), 0):
        return node.parts[0]
    return node
