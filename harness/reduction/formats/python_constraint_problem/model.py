"""A python-constraint Problem as terms, written as the Python code that builds it.

The code has no import of the user's, so a function is the set of the rows that it allows, or else a pickle.
"""

import pickle
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple, Self

from .....problems import InputError, Instance
from .....problems.formats.python_constraint_problem import read_object
from .....problems.formats.python_constraint_problem.functions import ALWAYS_TABULATED
from .....problems.provenance import Source
from ..native_input import list_handles
from ..term_model import TermModel
from ..terms import Call, Term, Variable
from .strings import Text, convert_string, iterate_shorter_strings

FILE_NAME = "model.py"
TABLE = "table"
"""The function of a Call whose arguments are a scope and its allowed rows, with the `repr` of each value."""


class Function(NamedTuple):
    """The function of a constraint with too many rows to list. Its arguments are its variables."""

    pickled: bytes


@dataclass(frozen=True)
class ProblemModel(TermModel):
    keys: Mapping[str, Hashable] = field(default_factory=dict)
    """The library's name of each variable."""
    values: Mapping[str, Mapping[int, Any]] = field(default_factory=dict)
    """The original values of each variable by code, in the user's order."""

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for name in self.domains for code, value in self.values[name].items()}

    @property
    def has_pickled_functions(self) -> bool:
        return any(isinstance(constraint.function, Function) for constraint in self.constraints)

    def list_values(self, name: str) -> list[Any]:
        domain = set(self.domains[name])
        return [value for code, value in self.values[name].items() if code in domain]

    def write_files(self) -> Mapping[str, bytes]:
        lines = ["import constraint", "", "problem = constraint.Problem()"]
        if self.has_pickled_functions:
            lines[:0] = ["import pickle", ""]
        for name in self.domains:
            lines.append(f"problem.addVariable({self.keys[name]!r}, {self.list_values(name)!r})")
        lines += (f"problem.addConstraint({self._format_constraint(item)})" for item in self.constraints)
        return {FILE_NAME: "\n".join([*lines, ""]).encode()}

    def _format_constraint(self, constraint: Call) -> str:
        match constraint:
            case Call(Text(text)):
                return repr(text)
            case Call(Function(pickled), scope):
                return f"pickle.loads({pickled!r}), {self._format_term(scope)}"
            case Call(function, (scope, rows)) if function == TABLE:
                texts = (
                    f"({', '.join(row)}{',' if len(row) == 1 else ''})"
                    for row in self._filter_rows(scope, rows)
                )
                return f"lambda *row: row in {{{', '.join(texts)}}}, {self._format_term(scope)}"
        scope, *arguments = map(self._format_term, constraint.arguments)
        return f"constraint.{constraint.function}({', '.join(arguments)}), {scope}"

    def _filter_rows(
        self, scope: Sequence[Variable], rows: Sequence[Sequence[str]]
    ) -> Iterator[Sequence[str]]:
        """Yield the distinct `rows` whose values are in the domains of `scope`."""
        columns = [set(map(repr, self.list_values(variable.name))) for variable in scope]
        return (row for row in dict.fromkeys(rows) if all(map(set.__contains__, columns, row)))

    def _format_term(self, term: Term) -> str:
        if isinstance(term, Variable):
            return repr(self.keys[term.name])
        return f"[{', '.join(map(self._format_term, term))}]" if isinstance(term, tuple) else str(term)

    def build_instance(self) -> Instance:
        for constraint in self.constraints:
            _check_arguments(constraint)
        namespace: dict[str, Any] = {}
        try:
            exec(self.serialize()[FILE_NAME], namespace)
        except Exception as error:  # the constructors assert, and a value may have no literal
            raise InputError(f"python-constraint cannot build the model: {error!r}") from None
        return read_object(namespace["problem"], Source(None), self.codes)

    def list_instance_names(self, instance: Instance) -> list[str]:
        """The reader groups names such as `x[0]` into arrays, which can change their order."""
        names = list(self.domains)
        return [names[position] for position, _, _ in list_handles(instance)]

    def substitute_values(self, constraint: Term, values: Mapping[str, int]) -> Term:
        """Remove the columns of `values` from a table. No other constraint takes a constant for a variable."""
        if constraint.function != TABLE:
            return constraint
        scope, rows = constraint.arguments
        indices = [index for index, variable in enumerate(scope) if variable.name not in values]
        rows = [tuple(row[index] for index in indices) for row in self._filter_rows(scope, rows)]
        return constraint.replace_arguments(tuple(scope[index] for index in indices), tuple(rows))

    def iterate_simplifications(self) -> Iterator[Self]:
        yield from self.edit_terms(self._simplify_code)
        yield from super().iterate_simplifications()

    def _simplify_code(self, constraint: Term) -> Iterator[Call]:
        """Yield a function as a table if its domains have become small, and a string without each operator."""
        match constraint:
            case Call(Function(pickled), scope):
                columns = [self.list_values(variable.name) for variable in scope]
                if prod(map(len, columns)) <= ALWAYS_TABULATED:
                    yield tabulate_function(pickle.loads(pickled), scope, columns)
            case Call(Text(text), scope):
                variables = {self.keys[variable.name]: variable for variable in scope}
                strings = (convert_string(shorter, variables) for shorter in iterate_shorter_strings(text))
                yield from (string for string in strings if string.scope)


def tabulate_function(function: Callable[..., Any], scope: Term, columns: Sequence[Sequence[Any]]) -> Call:
    """List the rows of the product of `columns` that `function` allows. As in the reader, an exception is false."""

    def is_allowed(row: tuple[Any, ...]) -> bool:
        try:
            return bool(function(*row))
        except Exception, SystemExit:
            return False

    return Call(TABLE, (scope, tuple(tuple(map(repr, row)) for row in product(*columns) if is_allowed(row))))


def _check_arguments(constraint: Call) -> None:
    """Raise InputError if an edit left the arguments of a library's constraint inconsistent with its scope."""
    match constraint:
        case Call(str(name), (tuple(scope), *_)) if len(constraint.scope) > len(set(scope)):
            raise InputError(f"{name} has a variable outside its scope")
        case Call(str(name), (tuple(scope), int() | float(), tuple(multipliers))):
            if multipliers and len(multipliers) != len(scope):
                raise InputError(f"{name} has {len(multipliers)} multipliers for {len(scope)} variables")
