"""A CPMpy model as terms, written as the Python code that builds it."""

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cpmpy
import numpy as np
from cpmpy.expressions.core import BoolVal, Comparison, Expression
from cpmpy.expressions.globalconstraints import DirectConstraint
from cpmpy.expressions.globalfunctions import FloatSum
from cpmpy.expressions.utils import flatlist
from cpmpy.expressions.variables import NegBoolView, _NumVarImpl

from .....problems import InputError, Instance
from .....problems.formats.cpmpy_model import read_object
from .....problems.provenance import Source
from ..term_model import TermModel, create_identifiers
from ..terms import Call, Term, Variable, collect_scope, substitute_variables

FILE_NAME = "model.py"
RESERVED_NAMES = {*keyword.kwlist, "cp", "model", "variables", "hints", "abs"}


class Syntax(NamedTuple):
    """The function of a Call: a format string, with a field for each argument."""

    template: str
    is_operator: bool = False
    """It needs parentheses, and so do its operands."""


# By CPMpy's name.
SYNTAX = {
    **{name: Syntax(f"{{}} {name} {{}}", True) for name in Comparison.allowed},
    "mul": Syntax("{} * {}", True),
    "div": Syntax("{} // {}", True),
    "mod": Syntax("{} % {}", True),
    "pow": Syntax("{} ** {}", True),
    "-": Syntax("-{}", True),
    "not": Syntax("~{}", True),
    "->": Syntax("{}.implies({})", True),
    "abs": Syntax("abs({})"),
    "and": Syntax("cp.all({})"),
    "or": Syntax("cp.any({})"),
    "sum": Syntax("cp.sum({})"),
    # The overloaded operators would build another tree.
    "wsum": Syntax('cp.expressions.core.Operator("wsum", [{}, {}])'),
    "sub": Syntax('cp.expressions.core.Operator("sub", [{}, {}])'),
}
VARIADIC_NAMES = {
    *("and", "or", "sum", "min", "max", "nvalue", "xor", "alldifferent", "allequal", "circuit"),
    *("increasing", "decreasing", "strictly_increasing", "strictly_decreasing"),
    *("lex_chain_less", "lex_chain_lesseq"),
}
# The argument count of each constraint that has no `end`, which is its constructor's third parameter.
COUNTS_WITHOUT_END = {"cumulative": 4, "cumulative_optional": 5, "no_overlap_optional": 3}
HINT = Syntax("({}, {})")


@dataclass(frozen=True)
class CpmpyModel(TermModel):
    """A CPMpy variable has only bounds, so the file has the bounds of each of `domains`."""

    omits_unused_variables = True

    boolean_names: frozenset[str] = frozenset()

    def write_files(self) -> Mapping[str, bytes]:
        lines = ["import cpmpy as cp", "", *self._format_declarations()]
        lines += [f"variables = [{', '.join(self.written_domains)}]", "", "model = cp.Model()"]
        for name, domain in self.written_domains.items():
            if name in self.boolean_names and len(domain) == 1:
                lines.append(f"model += {name if domain[0] else f'~{name}'}")
        lines += (f"model += {_format_term(constraint)}" for constraint in self.constraints)
        lines += map(_format_term, filter(None, [self.objective, *self.written_annotations]))
        return {FILE_NAME: "\n".join([*lines, ""]).encode()}

    def _format_declarations(self) -> Iterator[str]:
        for name, domain in self.written_domains.items():
            if name in self.boolean_names:
                yield f'{name} = cp.boolvar(name="{name}")'
            else:
                yield f'{name} = cp.intvar({domain[0]}, {domain[-1]}, name="{name}")'

    def build_instance(self) -> Instance:
        namespace: dict[str, Any] = {}
        try:
            exec(self.serialize()[FILE_NAME], namespace)
        except Exception as error:  # CPMpy's constructors reject arguments with many types of exception
            raise InputError(f"CPMpy cannot build the model: {error!r}") from None
        declarations = [("", variable) for variable in namespace["variables"]]
        instance = read_object(namespace["model"], Source(None), declarations)
        assert instance.origin is not None
        if instance.origin.count_note:  # CPMpy folded an expression such as `0 * x`, and gives `x` no value
            raise InputError(instance.origin.count_note)
        return instance

    def substitute_values(self, constraint: Term, values: Mapping[str, int]) -> Term:
        """Substitute unless CPMpy then rejects `constraint`, as some globals take only expressions."""
        names = (name for name in collect_scope(constraint) if name in values)
        substituted = substitute_variables(
            constraint,
            {name: bool(values[name]) if name in self.boolean_names else values[name] for name in names},
        )
        if collect_scope(substituted) and not self.is_well_formed((substituted,), None):
            return constraint
        return substituted


def _format_term(term: Term, is_operand: bool = False) -> str:
    match term:
        case Variable(name):
            return name
        case tuple():
            return f"[{', '.join(map(_format_term, term))}]"
        case Call(Syntax(template, is_operator), arguments):
            text = template.format(*(_format_term(argument, is_operator) for argument in arguments))
            if not term.scope and template.strip("{} ") in Comparison.allowed:
                return f"cp.BoolVal({text})"
            return f"({text})" if is_operator and is_operand else text
        case bool():
            return f"cp.BoolVal({term})"
        case int() if term < 0 and is_operand:
            return f"({term})"
    return repr(term)


def convert_model(
    model: Any,
    variables: Sequence[Any],
    has_objective: bool,
    hints: Mapping[str, int],
    labels: Mapping[str, str] = {},
) -> tuple[CpmpyModel, dict[str, str]]:
    """Convert the CPMpy `model`, whose variables are among `variables`. Also return their new names by the old.

    `labels` has the script's own name for a variable that CPMpy numbers.
    """
    by_name = {str(variable.name): variable for variable in variables}
    # CPMpy's own auxiliary variables have these prefixes.
    base_names = (
        re.sub("^[IB]V", lambda match: match[0].lower(), labels.get(name, name)) for name in by_name
    )
    names = dict(zip(by_name, create_identifiers(base_names, RESERVED_NAMES), strict=True))
    objective, annotations = None, ()
    if has_objective:
        objective = _convert_objective(model, names)
    if pairs := [(Variable(names[name]), value) for name, value in hints.items() if name in names]:
        annotations = (Call(Syntax("hints = {}"), (tuple(Call(HINT, pair) for pair in pairs),)),)
    converted = CpmpyModel(
        {names[name]: range(variable.lb, variable.ub + 1) for name, variable in by_name.items()},
        _convert_item(flatlist(model.constraints), names),
        objective,
        annotations,
        frozenset(names[name] for name, variable in by_name.items() if variable.is_bool()),
    )
    return converted, names


def _convert_objective(model: Any, names: Mapping[str, str]) -> Call:
    if isinstance(objective := model.objective_, FloatSum):  # Model.objective rejects one
        template = "model.objective_ = cp.expressions.globalfunctions.FloatSum({}, {}, {})"
        template += f"\nmodel.objective_is_min = {model.objective_is_min}"
        return Call(
            Syntax(template), _convert_item([objective.coeffs, objective.vars, objective.const], names)
        )
    method = "minimize" if model.objective_is_min else "maximize"
    return Call(Syntax(f"model.{method}({{}})"), (_convert_item(objective, names),))


def _convert_item(item: Any, names: Mapping[str, str]) -> Term:
    match item:
        case NegBoolView():
            return Call(SYNTAX["not"], (_convert_item(item._bv, names),), is_expression=True)
        case _NumVarImpl():
            return Variable(names[str(item.name)])
        case BoolVal():
            return bool(item.value())
        case np.ndarray() | np.generic():
            return _convert_item(item.tolist(), names)
        case list() | tuple() | range() | set() | frozenset():
            return tuple(_convert_item(element, names) for element in item)
        case Expression():
            syntax, arguments = _decompose_expression(item)
            return Call(syntax, _convert_item(arguments, names), is_expression=True)
    return item


def _decompose_expression(expression: Any) -> tuple[Syntax, list[Any]]:
    """Return the syntax and the arguments that build `expression` again."""
    name, arguments, suffix = expression.name, list(expression.args), ""
    if isinstance(expression, DirectConstraint):
        fields = "{}, " * len(arguments)
        return Syntax(f"cp.DirectConstraint({name!r}, ({fields}), {expression.novar})"), arguments
    if name in VARIADIC_NAMES:
        arguments = [arguments]
    elif COUNTS_WITHOUT_END.get(name) == len(arguments):
        arguments.insert(2, None)
    elif name == "alldifferent_except_0":
        del arguments[1:]
    elif name == "nd_element":
        arguments = [arguments[0], arguments[1:]]
    elif name == "gcc":
        suffix = f", closed={bool(expression.closed)}"
    elif name == "mdd":
        mapping = expression.mapping
        arguments += [
            [(node, *arc) for node in mapping for arc in mapping[node].items()],
            expression.root_node,
        ]
        suffix = f", reduce={bool(expression.reduce)}"
    if name in SYNTAX:
        return SYNTAX[name], arguments
    class_name, module = type(expression).__name__, type(expression).__module__
    module = "cp" if hasattr(cpmpy, class_name) else module.replace("cpmpy", "cp", 1)
    return Syntax(f"{module}.{class_name}({', '.join(['{}'] * len(arguments))}{suffix})"), arguments
