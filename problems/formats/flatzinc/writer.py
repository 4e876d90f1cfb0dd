"""Write a lowered instance as FlatZinc that prints every variable, in the array `x`.

Only the standard built-ins are used, as each solver has its own names for the global constraints. The
instance's variables determine every auxiliary variable.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from operator import contains
from typing import assert_never

from ...domains import Domain, build_interval_domain, get_domain_runs
from ...instance import Instance
from ...lowering import as_basic_constraint, as_linear, as_linears
from ...nodes import (
    Abs,
    AllDifferent,
    Compare,
    Constraint,
    Define,
    Element,
    Expression,
    Linear,
    Or,
    Product,
    Quotient,
    Remainder,
    Table,
)
from ...nodes.sums import sum_expressions
from .notation import format_list, format_solve_item

_FUNCTIONS = {Abs: "int_abs", Product: "int_times", Quotient: "int_div", Remainder: "int_mod"}
_RELATIONS = {"==": "int_lin_eq", "!=": "int_lin_ne", "<=": "int_lin_le"}
NATIVE, REIFIED = (*_FUNCTIONS, Element, Or), (Compare,)
MAX_ENUMERATED_VALUES = 10_000


def iterate_items(instance: Instance) -> Iterator[str]:
    writer, size = _FlatZincWriter(instance.domains), len(instance.domains)
    for constraint in instance.constraints:
        writer.add_constraint(constraint)
    names, index = [f"x{variable}" for variable in range(size)], f"[1..{size + 1}]"
    yield from writer.declarations
    yield f"array {index} of var int: x :: output_array({index}) = {format_list([*names, '0'])};"
    yield from writer.constraints
    yield format_solve_item(instance, "first_fail")


class _FlatZincWriter:
    def __init__(self, domains: Iterable[Domain]) -> None:
        self.domains: list[Domain] = []
        self.declarations: list[str] = []
        self.constraints: list[str] = []
        self._reifications: dict[tuple[object, ...], str] = {}
        for domain in domains:
            self._declare_variable(domain)

    def add_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case Define(result, Compare() as comparison):
                self._post_call("bool2int", self._reify_comparison(comparison), self._format_operand(result))
            case Define(result, Element(elements, index)):
                array = format_list(map(self._format_operand, elements))
                self._post_call(
                    "array_var_int_element",
                    self._format_operand(as_linear(index) + 1),
                    array,
                    self._format_operand(result),
                )
            case Define(result, node):
                self._post_call(_FUNCTIONS[type(node)], *map(self._format_operand, [*node.children, result]))
            case Or(literals):
                self._add_comparison(Compare(1 - sum_expressions(as_linears(literals)), "<="))
            case _:
                self._add_basic(as_basic_constraint(constraint))

    def _add_basic(self, constraint: AllDifferent | Compare | Table) -> None:
        match constraint:
            case AllDifferent(expressions):
                for first, second in combinations(as_linears(expressions), 2):
                    self._add_comparison(Compare(first - second, "!="))
            case Compare():
                self._add_comparison(constraint)
            case Table(scope, rows, allowed):
                domains = [self.domains[variable] for variable in scope]
                valid_rows = sorted(row for row in rows if all(map(contains, domains, row)))
                (self._add_allowed_rows if allowed else self._add_forbidden_rows)(
                    [Linear([(variable, 1)]) for variable in scope], valid_rows
                )
            case _:
                assert_never(constraint)

    def _add_allowed_rows(self, columns: list[Linear], rows: list[tuple[int, ...]]) -> None:
        if not rows:
            self._post_call("bool_eq", "true", "false")
            return
        row = self._format_operand(self._declare_variable(build_interval_domain(1, len(rows))))
        for column, values in zip(columns, zip(*rows, strict=True), strict=True):
            self._post_call("array_int_element", row, list(values), self._format_operand(column))

    def _add_forbidden_rows(self, columns: list[Linear], rows: list[tuple[int, ...]]) -> None:
        for row in rows:
            matches = (Compare(column - value, "==") for column, value in zip(columns, row, strict=True))
            self._post_call("bool_clause", "[]", format_list(map(self._reify_comparison, matches)))

    def _add_comparison(self, comparison: Compare, *reification: str) -> None:
        expression = as_linear(comparison.expression)
        terms = [(f"x{variable}", coefficient) for variable, coefficient in expression.terms] or [("0", 1)]
        names, coefficients = zip(*terms, strict=True)
        predicate = _RELATIONS[comparison.relation] + ("_reif" if reification else "")
        self._post_call(predicate, list(coefficients), format_list(names), -expression.constant, *reification)

    def _reify_comparison(self, comparison: Compare) -> str:
        if (key := comparison.key()) not in self._reifications:
            self._reifications[key] = name = f"b{len(self._reifications)}"
            self.declarations.append(f"var bool: {name};")
            self._add_comparison(comparison, name)
        return self._reifications[key]

    def _format_operand(self, operand: Expression) -> str:
        expression = as_linear(operand)
        if not expression.terms:
            return str(expression.constant)
        if expression.variable is not None:
            return f"x{expression.variable}"
        copy = self._declare_variable(build_interval_domain(*expression.compute_bounds(self.domains)))
        self._add_comparison(Compare(copy - expression, "=="))
        return self._format_operand(copy)

    def _declare_variable(self, domain: Domain) -> Linear:
        """Declare a variable. FlatZinc has no union of ranges, so the gaps in a wide `domain` become constraints."""
        name, runs = f"x{len(self.domains)}", get_domain_runs(domain)
        self.domains.append(domain)
        if len(runs) > 1 and len(domain) <= MAX_ENUMERATED_VALUES:
            self.declarations.append(f"var {{{', '.join(map(str, domain))}}}: {name};")
        else:
            self.declarations.append(f"var {domain[0]}..{domain[-1]}: {name};")
            for (_, before), (after, _) in pairwise(runs):
                self._post_call("set_in_reif", name, f"{before + 1}..{after - 1}", "false")
        return Linear([(len(self.domains) - 1, 1)])

    def _post_call(self, predicate: str, *arguments: object) -> None:
        self.constraints.append(f"constraint {predicate}({', '.join(map(str, arguments))});")
