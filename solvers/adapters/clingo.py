"""Answer set programming with clingo: each answer set is one solution."""

from collections.abc import Iterator
from typing import Any, assert_never

import clingo

from ...problems import (
    Abs,
    AllDifferent,
    Compare,
    Constraint,
    Define,
    Expression,
    Instance,
    Or,
    Power,
    Product,
    Quotient,
    Remainder,
    Solution,
    Table,
)
from ...problems.lowering import Capacity, as_basic_constraint, as_linear
from ..lowering_solver import LoweringSolver
from ..takes import Takes

MAX_TOTAL_WEIGHT = 2**30  # clingo adds up all the weights of a #sum in 32 bits
_NEGATED_RELATIONS = {"==": "!=", "!=": "=", "<=": ">"}
_FUNCTIONS = {Abs: "|A0|", Power: "A0 ** A1", Product: "A0 * A1", Quotient: "A0 / A1", Remainder: r"A0 \ A1"}

# x(V, D): variable V has value D. sum(E, K, S): the first K terms of expression E add up to S.
# Every other atom is derived, so no two answer sets share a solution.
_BASE_PROGRAM = """
{ x(V, D) : domain(V, D) } = 1 :- variable(V).
sum(E, K + 1, S + C * D) :- sum(E, K, S), term(E, K, V, C), x(V, D).
result(E, S) :- sum(E, K, S), length(E, K).
used(G, S) :- member(G, E), result(E, S).
:- used(G, S), 2 { result(E, S) : member(G, E) }.

% With as many possible results as members, every result is used, and stating that propagates more.
reach(E, 0, S) :- sum(E, 0, S).
reach(E, K + 1, S + C * D) :- reach(E, K, S), term(E, K, V, C), domain(V, D).
possible(G, S) :- member(G, E), reach(E, K, S), length(E, K).
full(G) :- member(G, _), N = #count { E : member(G, E) }, N = #count { S : possible(G, S) }.
:- full(G), possible(G, S), not used(G, S).
#show x/2.
"""


class Clingo(LoweringSolver):
    family = "clingo"
    version = f"clingo {clingo.__version__}"
    takes = Takes([*_FUNCTIONS, Or], projects=True, capacity=Capacity(values=2_000_000, magnitude=10**9))

    def count_lowered(self, instance: Instance) -> int:
        control = _build_ground_program(instance)
        _require_exhausted(control.solve())
        return int(control.statistics["summary"]["models"]["enumerated"])

    def enumerate_lowered(self, instance: Instance) -> Iterator[Solution]:
        control = _build_ground_program(instance)  # the search stops if this is garbage-collected
        with control.solve(yield_=True) as answer_sets:
            for answer_set in answer_sets:
                assignment = sorted(
                    [argument.number for argument in atom.arguments]
                    for atom in answer_set.symbols(shown=True)
                )
                yield tuple([value for _, value in assignment])
            _require_exhausted(answer_sets.get())


def _require_exhausted(result: Any) -> None:
    if not result.exhausted:
        raise RuntimeError("clingo stopped before it exhausted the search space")


def _build_ground_program(instance: Instance) -> Any:
    # The "frumpy" preset enumerates the catalogue faster than the default one.
    options = ["--models=0", "--warn=none", "--configuration=frumpy"]
    if instance.helpers:
        options.append("--project=project")
    control = clingo.Control(options)
    control.add("base", [], _BASE_PROGRAM + "\n".join(_encode_instance(instance)))
    control.ground([("base", [])])
    return control


def _encode_instance(instance: Instance) -> Iterator[str]:
    for variable, domain in enumerate(instance.domains):
        yield f"variable({variable})."
        yield from (f"domain({variable}, {value})." for value in domain)
    if instance.helpers:
        # `anchor` is always true, and keeps the projection from being empty, which would disable it.
        yield f"#project x(V, D) : domain(V, D), V < {instance.counted}. {{ anchor }}. :- not anchor. #project anchor."
    for index, constraint in enumerate(instance.constraints):
        match constraint:
            case Define(result, node):
                for position, child in enumerate(node.children):
                    yield from _encode_expression(f"({index}, {position})", child)
                arguments = ", ".join(
                    f"result(({index}, {position}), A{position})" for position in range(len(node.children))
                )
                yield f":- {arguments}, not x({result.scope[0]}, {_FUNCTIONS[type(node)]})."
            case Or(operands):
                for position, operand in enumerate(operands):
                    yield from _encode_expression(f"({index}, {position})", operand)
                yield f":- {', '.join(f'not result(({index}, {position}), 1)' for position in range(len(operands)))}."
            case _:
                yield from _encode_basic_constraint(instance, index, constraint)


def _encode_basic_constraint(instance: Instance, index: int, constraint: Constraint) -> Iterator[str]:
    match as_basic_constraint(constraint):
        case AllDifferent(expressions):
            for position, expression in enumerate(expressions):
                yield f"member({index}, ({index}, {position}))."
                yield from _encode_expression(f"({index}, {position})", expression)
        case Compare(expression, relation) if (
            0 < _compute_total_weight(instance, expression) < MAX_TOTAL_WEIGHT
        ):
            linear_form = as_linear(expression)
            addends = "; ".join(
                f"{coefficient} * D, {variable} : x({variable}, D)"
                for variable, coefficient in linear_form.terms
            )
            yield f":- #sum {{ {addends} }} {_NEGATED_RELATIONS[relation]} {-linear_form.constant}."
        case Compare(expression, relation):
            yield from _encode_expression(str(index), expression)
            yield f":- result({index}, S), S {_NEGATED_RELATIONS[relation]} 0."
        case Table(scope, rows, allowed):
            for row in rows:
                atoms = (f"x({variable}, {value})" for variable, value in zip(scope, row, strict=True))
                yield f"listed({index}) :- {', '.join(atoms) or '#true'}."
            yield f":- {'not' if allowed else ''} listed({index})."
        case unknown:
            assert_never(unknown)


def _encode_expression(name: str, child: Expression) -> Iterator[str]:
    expression = as_linear(child)
    yield f"sum({name}, 0, {expression.constant}). length({name}, {len(expression.terms)})."
    for position, (variable, coefficient) in enumerate(expression.terms):
        yield f"term({name}, {position}, {variable}, {coefficient})."


def _compute_total_weight(instance: Instance, expression: Expression) -> int:
    """Return the sum of the absolute weights that a #sum aggregate for `expression` would have."""
    return sum(
        abs(coefficient * value)
        for variable, coefficient in as_linear(expression).terms
        for value in instance.domains[variable]
    )
