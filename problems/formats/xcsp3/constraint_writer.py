"""The constraints of a flat model as XCSP3 elements, in forms that ACE reads."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from operator import contains
from typing import Any, assert_never

from ...domains import Domain, build_interval_domain
from ...lowering import as_basic_constraint, as_linear, as_linears
from ...nodes import (
    Abs,
    AllDifferent,
    Circuit,
    Compare,
    Constraint,
    Cumulative,
    Define,
    Element,
    Expression,
    Inverse,
    LexLess,
    Linear,
    Max,
    Min,
    NoOverlap,
    Or,
    Product,
    Table,
)
from ...nodes.sums import sum_expressions
from .notation import format_domain
from .operators import RELATIONS

FUNCTIONS: dict[type, str] = {Abs: "abs", Product: "mul"}
MAX_TABULATED_ALL_DIFFERENT = 4
OPERATOR_BY_RELATION = {relation: operator for operator, relation in RELATIONS.items()}


class ConstraintWriter:
    """Serializes flat constraints to `lines`.

    Most elements accept only distinct variables, so any other operand is copied to an auxiliary variable.
    """

    def __init__(self, domains: Sequence[Domain], references: Sequence[str], auxiliary_name: str) -> None:
        """Initialize the writer. Variables beyond `references` belong to the array `auxiliary_name`."""
        self.domains, self.references = list(domains), list(references)
        self.references += (f"{auxiliary_name}[{index}]" for index in range(len(domains) - len(references)))
        self.lines: list[str] = []
        self._auxiliary_name, self._named_count = auxiliary_name, len(references)
        self._referenced: set[int] = set()

    def write_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case Define(result, node):
                self._write_definition(as_linear(result), node)
            case Or(literals):
                self._write_sum(1 - sum_expressions(as_linears(literals)), "<=")
            case Circuit(successors):
                (list_text,) = self._format_lists(successors)
                self._write_element("circuit", list=list_text)
                for index, successor in enumerate(list_text.split()):  # XCSP3 allows self-loops
                    self._write_element("intension", function=f"ne({successor},{index})")
            case Inverse(forward, backward):
                lists = (self._widen_to_indices(as_linears(items)) for items in (forward, backward))
                self._write_element("channel", list=self._format_lists(*lists))
            case LexLess(left, right, or_equal):
                self._write_element(
                    "lex", list=self._format_lists(left, right), operator="le" if or_equal else "lt"
                )
            case NoOverlap(starts, durations):
                origins, lengths = self._format_lists(starts, durations)
                self._write_element("noOverlap", origins=origins, lengths=lengths)
            case Cumulative(starts, durations, demands, capacity):
                origins, lengths, heights, limit = self._format_lists(starts, durations, demands, [capacity])
                self._write_element(
                    "cumulative", origins=origins, lengths=lengths, heights=heights, condition=f"(le,{limit})"
                )
            case _:
                self._write_basic(as_basic_constraint(constraint))

    def write_objective_copy(self, variable: int) -> str:
        """Return a reference to a copy of `variable`: ACE 2.6 gives a wrong optimum if a sum defines the objective."""
        low, high = Linear([(variable, 1)]).compute_bounds(self.domains)
        # ACE also fails if every variable is declared with a singleton domain.
        values = build_interval_domain(low, max(high, low + 1))
        copy = self._use_reference(*self._add_auxiliary_variable(values).scope)
        self._write_element("intension", function=f"eq({copy},{self._use_reference(variable)})")
        return copy

    def constrain_unreferenced_variables(self) -> None:
        """Add a unary constraint on each unreferenced variable, which would otherwise not be counted."""
        if not self.domains:
            self._add_auxiliary_variable((0,))
        for variable, domain in enumerate(self.domains):
            if variable not in self._referenced:
                self._write_element(
                    "extension", list=self._use_reference(variable), supports=format_domain(domain)
                )

    def _write_basic(self, constraint: AllDifferent | Compare | Table) -> None:
        match constraint:
            case AllDifferent(items):
                self._write_all_different(as_linears(items))
            case Compare(expression, relation):
                self._write_sum(as_linear(expression), relation)
            case Table(scope, rows, allowed):
                self._write_table(scope, rows, allowed)
            case _:
                assert_never(constraint)

    def _write_all_different(self, items: Sequence[Linear]) -> None:
        """Write <allDifferent>, or disequalities if `items` is short and its domains differ.

        ACE 2.6 converts a short list to a table of permutations, and fails if the domains exclude some of them.
        """
        domains = {None if item.variable is None else self.domains[item.variable] for item in items}
        if len(items) <= MAX_TABULATED_ALL_DIFFERENT and (len(domains) > 1 or None in domains):
            for first, second in combinations(items, 2):
                self._write_sum(first - second, "!=")
        elif len(items) > 1:
            self._write_element("allDifferent", list=self._format_lists(items)[0])

    def _write_definition(self, result: Linear, node: Expression) -> None:
        match node:
            case Min(items) | Max(items):
                list_text, value = self._format_lists(items, [result])
                self._write_element(
                    "minimum" if isinstance(node, Min) else "maximum",
                    list=list_text,
                    condition=f"(eq,{value})",
                )
            case Element(items, index):
                list_text, index_text, value = self._format_lists(items, [index], [result])
                self._write_element("element", list=list_text, index=index_text, value=value)
            case Compare(expression, relation):
                operand, value = self._format_lists([expression], [result])
                self._write_element(
                    "intension", function=f"eq({value},{OPERATOR_BY_RELATION[relation]}({operand},0))"
                )
            case _:
                operands, value = self._format_lists(node.children, [result])
                self._write_element(
                    "intension", function=f"eq({value},{FUNCTIONS[type(node)]}({operands.replace(' ', ',')}))"
                )

    def _write_sum(self, expression: Linear, relation: str) -> None:
        """Write `expression relation 0`, substituting fixed variables, on which ACE can fail."""
        domains = self.domains
        terms = [
            (variable, coefficient)
            for variable, coefficient in expression.terms
            if len(domains[variable]) > 1
        ]
        fixed_sum = sum(
            coefficient * domains[variable][0]
            for variable, coefficient in expression.terms
            if len(domains[variable]) == 1
        )
        comparison = Compare(Linear(terms, expression.constant + fixed_sum), relation)
        low, high = comparison.compute_bounds(domains)
        if not high:
            self._write_contradiction()
        elif not low:
            self._write_element(
                "sum",
                list=" ".join(self._use_reference(variable) for variable, _ in terms),
                coeffs=" ".join(str(coefficient) for _, coefficient in terms),
                condition=f"({OPERATOR_BY_RELATION[relation]},{-expression.constant - fixed_sum})",
            )

    def _write_table(self, scope: Sequence[int], rows: Iterable[tuple[Any, ...]], allowed: bool) -> None:
        domains = [self.domains[variable] for variable in scope]
        feasible_rows = sorted(row for row in rows if all(map(contains, domains, row)))
        if not feasible_rows and allowed:
            self._write_contradiction()
        elif feasible_rows:
            row_format = "{} " if len(scope) == 1 else "({})"
            rows_text = "".join(row_format.format(",".join(map(str, row))) for row in feasible_rows).strip()
            self._write_element(
                "extension",
                list=" ".join(map(self._use_reference, scope)),
                **{"supports" if allowed else "conflicts": rows_text},
            )

    def _write_contradiction(self) -> None:
        """Write two conflicting constraints, as ACE fails on a single trivially false one."""
        reference = self._use_reference(*self._add_auxiliary_variable((0, 1)).scope)
        for value in (0, 1):
            self._write_element("extension", list=reference, supports=value)

    def _widen_to_indices(self, items: Sequence[Linear]) -> list[Linear]:
        """Return `items` as variables that are declared with every index, as ACE 2.6 fails on any other channel."""
        indices, variables = build_interval_domain(0, len(items) - 1), list(items)
        for position, item in enumerate(items):
            if item.variable is None or self.domains[item.variable] != indices:
                variables[position] = self._add_auxiliary_variable(indices)
                self._write_sum(variables[position] - item, "==")
        return variables

    def _format_lists(self, *lists: Iterable[Expression]) -> list[str]:
        """Format each of `lists` as variable references, all distinct, adding auxiliary variables where needed."""
        used_variables, texts = set(), []
        for items in lists:
            references = []
            for item in as_linears(items):
                if (variable := item.variable) is None or variable in used_variables:
                    (variable,) = (
                        copy := self._add_auxiliary_variable(
                            build_interval_domain(*item.compute_bounds(self.domains))
                        )
                    ).scope
                    if item.terms:
                        self._write_sum(copy - item, "==")
                used_variables.add(variable)
                references.append(self._use_reference(variable))
            texts.append(" ".join(references))
        return texts

    def _add_auxiliary_variable(self, domain: Domain) -> Linear:
        self.references.append(f"{self._auxiliary_name}[{len(self.domains) - self._named_count}]")
        self.domains.append(domain)
        return Linear([(len(self.domains) - 1, 1)])

    def _use_reference(self, variable: int) -> str:
        self._referenced.add(variable)
        return self.references[variable]

    def _write_element(self, tag: str, **children: object) -> None:
        """Write the element `tag` with `children` by tag. A list value repeats that child."""
        content = " ".join(
            f"<{name}> {text} </{name}>"
            for name, value in children.items()
            for text in (value if isinstance(value, list) else [value])
        )
        self.lines.append(f"<{tag}> {content} </{tag}>")
