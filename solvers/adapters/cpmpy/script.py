"""Format a lowered model as a CPMpy script, which defines `model` and the list `x` of the instance's variables."""

from collections.abc import Collection, Iterable
from itertools import combinations, pairwise, repeat
from operator import contains
from typing import Any, assert_never

from ....problems import Instance
from ....problems.domains import Domain, get_domain_runs
from ....problems.lowering import as_basic_constraint, as_linear
from ....problems.nodes import (
    Abs,
    AllDifferent,
    And,
    Cardinality,
    Circuit,
    Compare,
    Constraint,
    Cumulative,
    Define,
    DistinctValues,
    Element,
    Expression,
    IfThenElse,
    Inverse,
    LexLess,
    Linear,
    Max,
    Min,
    NoOverlap,
    Occurrences,
    Or,
    Product,
    Quotient,
    Regular,
    Remainder,
    Table,
    Xor,
)

# By node type: CPMpy's name of the global, and its class, whose arguments are the node's fields in order.
GLOBALS: dict[type[Expression], tuple[str, str]] = {
    Abs: ("abs", "Abs"),
    Cardinality: ("gcc", "GlobalCardinalityCount"),
    Circuit: ("circuit", "Circuit"),
    Cumulative: ("cumulative", "Cumulative"),
    DistinctValues: ("nvalue", "NValue"),
    Element: ("element", "Element"),
    Inverse: ("inverse", "Inverse"),
    LexLess: ("lex_less", "LexLess"),
    Max: ("max", "Maximum"),
    Min: ("min", "Minimum"),
    NoOverlap: ("no_overlap", "NoOverlap"),
    Occurrences: ("count", "Count"),
    Product: ("mul", "Multiplication"),
    Quotient: ("div", "Division"),
    Regular: ("regular", "Regular"),
    Remainder: ("mod", "Modulo"),
    Xor: ("xor", "Xor"),
}
CORE_KINDS = (IfThenElse, Or)
"""Every back end takes these."""
REIFIED = (And, Compare, Or)
MAX_LISTED_VALUES = 1000  # of a domain with gaps


class ScriptWriter:
    """Each line of the script is a statement. The variables that it adds to `x` are functionally determined."""

    def __init__(self, instance: Instance, global_constraints: Collection[str], max_span: float) -> None:
        """Write `instance`, which has no empty domain, for a back end that has `global_constraints`.

        A range wider than `max_span` is kept out of the constraints that would list its values.
        """
        self._domains, self._max_span = instance.domains, max_span
        self._has_in_domain = "indomain" in global_constraints
        self._lines = ["import cpmpy as cp", "model, x = cp.Model(), []"]
        self._auxiliaries: dict[Any, str] = {}
        self.handles: list[tuple[str, int, int]] = []
        """The name and the bounds of each variable of `x`."""
        for domain in instance.domains:
            self._declare_variable(domain)
        for constraint in instance.constraints:
            self._add_constraint(constraint)
        if (objective := instance.objective) is not None:
            method = "maximize" if objective.is_maximised else "minimize"
            self._lines.append(f"model.{method}({self._format_integer(objective.expression)})")

    @property
    def text(self) -> str:
        return "\n".join([*self._lines, ""])

    def _declare_variable(self, domain: Domain) -> None:
        index = len(self.handles)
        name, variable = f"x{index}", f"x[{index}]"
        if self._is_boolean(index):
            self.handles.append((name, 0, 1))
            self._lines.append(f'x.append(cp.boolvar(name="{name}"))')
            if len(domain) == 1:
                self._post_constraint(variable if domain[0] else f"~{variable}")
            return
        self.handles.append((name, domain[0], domain[-1]))
        self._lines.append(f'x.append(cp.intvar({domain[0]}, {domain[-1]}, name="{name}"))')
        runs = get_domain_runs(domain)
        if len(runs) > 1 and self._has_in_domain and len(domain) <= MAX_LISTED_VALUES:
            return self._post_constraint(f"cp.InDomain({variable}, {list(domain)})")
        for (_, below), (above, _) in pairwise(runs):
            if above - below == 2:
                self._post_constraint(self._format_unary(index, "!=", below + 1))
            else:
                sides = self._format_unary(index, "<=", below), self._format_unary(index, ">=", above)
                self._post_constraint(f"cp.any({_format_list(sides)})")

    def _add_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case Define(result, Constraint() as condition):
                self._post_constraint(
                    f"{self._format_literal(result)} == ({self._format_condition(condition)})"
                )
            case Define(result, IfThenElse(condition, then, otherwise)):
                for literal, branch in ((as_linear(condition), then), (1 - as_linear(condition), otherwise)):
                    equation = self._format_condition(Compare(result, "==", branch))
                    self._post_constraint(f"({self._format_literal(literal)}).implies({equation})")
            case Define(result, function):
                self._post_constraint(f"{self._format_global(function)} == {self._format_integer(result)}")
            case Or():
                self._post_constraint(self._format_condition(constraint))
            case _ if type(constraint) in GLOBALS:
                self._post_constraint(self._format_global(constraint))
            case _:
                self._add_basic_constraint(constraint)

    def _add_basic_constraint(self, constraint: Constraint) -> None:
        match as_basic_constraint(constraint):
            case AllDifferent(expressions) if len(expressions) < 2 or self._is_wide(*expressions):
                for left, right in combinations(expressions, 2):
                    self._post_constraint(self._format_condition(Compare(left, "!=", right)))
            case AllDifferent(expressions):
                self._post_constraint(f"cp.AllDifferent({self._format_integers(expressions)})")
            case Compare():
                self._post_constraint(self._format_condition(constraint))
            case Table() as table:
                self._add_table(table)
            case unknown:
                assert_never(unknown)

    def _add_table(self, table: Table) -> None:
        domains = [self._domains[variable] for variable in table.scope]
        rows = [list(row) for row in sorted(table.rows) if all(map(contains, domains, row))]
        if not (domains and rows):
            if bool(rows) != table.allowed:
                self._post_constraint("cp.BoolVal(False)")
        elif any(map(self._is_wide, table.variables)):
            equations = (map(self._format_unary, table.scope, repeat("=="), row) for row in rows)
            matches = _format_list(f"cp.all({_format_list(row_equations)})" for row_equations in equations)
            self._post_constraint(f"{'' if table.allowed else '~'}cp.any({matches})")
        else:
            class_name = "Table" if table.allowed else "NegativeTable"
            self._post_constraint(f"cp.{class_name}({self._format_integers(table.variables)}, {rows})")

    def _format_unary(self, variable: int, relation: str, value: int) -> str:
        # CPMpy's linearization creates a Boolean for each value of a variable that is compared with two constants.
        if self._domains[variable][-1] - self._domains[variable][0] > self._max_span:
            return f"2 * x[{variable}] {relation} {2 * value}"
        return f"x[{variable}] {relation} {value}"

    def _format_condition(self, condition: Constraint) -> str:
        if isinstance(condition, And | Or):
            literals = _format_list(map(self._format_literal, condition.operands))
            return f"cp.{'all' if isinstance(condition, And) else 'any'}({literals})"
        assert isinstance(condition, Compare), f"{condition} has not been lowered"
        linear = as_linear(condition.expression)
        match linear.terms:
            case ((variable, 1),):
                return self._format_unary(variable, condition.relation, -linear.constant)
            case ((variable, -1),):
                return self._format_unary(variable, condition.relation.replace("<", ">"), linear.constant)
        comparison = f"{_format_terms(linear)} {condition.relation} {-linear.constant}"
        return comparison if linear.terms else f"cp.BoolVal({comparison})"

    def _format_global(self, node: Expression) -> str:
        class_name, integers, operands = GLOBALS[type(node)][1], self._format_integers, self._format_operands
        match node:
            case Cardinality(items, values, counts, closed):
                arguments = [integers(items), str(list(values)), integers(counts), f"closed={closed}"]
            case Cumulative(starts, durations, demands, capacity):
                arguments = [integers(starts), operands(durations), "None", operands(demands)]
                arguments.append(self._format_operand(capacity))
            case Element(items, index):
                arguments = [operands(items), self._format_integer(index)]
            case LexLess(left, right, or_equal):
                class_name, arguments = (
                    "LexLessEq" if or_equal else "LexLess",
                    [integers(left), integers(right)],
                )
            case NoOverlap(starts, durations):
                arguments = [integers(starts), operands(durations)]
            case Regular(items, transitions, start, accepting):
                arguments = [integers(items), str(list(transitions)), str(start), str(list(accepting))]
            case Xor(literals):
                arguments = [_format_list(map(self._format_literal, literals))]
            case _:
                fields = node.map_children(self._format_integer)
                arguments = [_format_list(field) if isinstance(field, tuple) else field for field in fields]
        return f"cp.{class_name}({', '.join(arguments)})"

    def _format_literal(self, expression: Expression) -> str:
        literal = as_linear(expression)
        if not literal.terms:
            return f"cp.BoolVal({bool(literal.constant)})"
        return f"{'~' if literal.constant else ''}x[{literal.terms[0][0]}]"

    def _format_integer(self, expression: Expression) -> str:
        """Return an integer variable that equals `expression`: many globals reject a Boolean or a constant."""
        linear = as_linear(expression)
        if linear.variable is not None and not self._is_boolean(linear.variable):
            return f"x[{linear.variable}]"
        if (key := linear.key()) not in self._auxiliaries:
            name = self._auxiliaries[key] = f"y{len(self._auxiliaries)}"
            low, high = linear.compute_bounds(self._domains)
            self._lines.append(f'{name} = cp.intvar({low}, {high}, name="{name}")')
            if linear.terms:
                self._post_constraint(f"{_format_terms(linear)} - {name} == {-linear.constant}")
        return self._auxiliaries[key]

    def _format_operand(self, expression: Expression) -> str:
        """Return a constant if `expression` is fixed, and otherwise an integer variable."""
        low, high = expression.compute_bounds(self._domains)
        return str(low) if low == high else self._format_integer(expression)

    def _format_integers(self, expressions: Iterable[Expression]) -> str:
        return _format_list(map(self._format_integer, expressions))

    def _format_operands(self, expressions: Iterable[Expression]) -> str:
        return _format_list(map(self._format_operand, expressions))

    def _is_wide(self, *expressions: Expression) -> bool:
        bounds = [bound for expression in expressions for bound in expression.compute_bounds(self._domains)]
        return max(bounds) - min(bounds) > self._max_span

    def _is_boolean(self, variable: int) -> bool:
        return self._domains[variable][0] >= 0 and self._domains[variable][-1] <= 1

    def _post_constraint(self, constraint_text: str) -> None:
        self._lines.append(f"model += {constraint_text}")


def _format_terms(linear: Linear) -> str:
    """Format `linear` without its constant."""
    terms = [f"x[{index}]" if weight == 1 else f"{weight} * x[{index}]" for index, weight in linear.terms]
    return f"cp.sum({_format_list(terms)})" if len(terms) > 1 else next(iter(terms), "0")


def _format_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(texts)}]"
