"""Translate a Python function of some variables to a table, or to a Call if it is too wide.

An exception in a function is an error if some complete assignment raises it and makes no other constraint false.
"""

import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from random import Random
from typing import Any

from ...domains import Domain
from ...errors import InputError, describe_user_error, format_truncated
from ...limits import MAX_TABULATED
from ...nodes import Constraint, Linear, Or, Table, tabulate
from ...nodes.call import Call, Decoding, decode_row, describe_call_error
from ...nodes.expression import to_constraint
from ...nodes.extension_search import ExtensionSearch, StepLimitExceeded
from ...serialization import pickle_by_value
from .values import ValueEncoding

ALWAYS_TABULATED = 10_000  # combinations
MAX_TOTAL_TABULATED = 3 * MAX_TABULATED  # combinations, over all the wider functions
SAMPLE_ROW_COUNT = 100  # of a wide function, so that a common exception is reported before any solver starts
MAX_SEARCH_STEPS = 200_000  # after these, the solvers decide whether the remaining exceptions are errors


@dataclass
class UserFunction:
    function: Callable[..., Any]
    name: str
    scope: Sequence[Hashable]
    items: list[Linear]
    decoding: Decoding
    table: Table | None = None
    """The allowed rows, which exclude `raising_rows`. None for a wide function."""
    raising_rows: list[tuple[int, ...]] = field(default_factory=list)

    @property
    def variables(self) -> list[int]:
        return [item.scope[0] for item in self.items]

    def evaluate_row(self, *row: int) -> bool:
        """Return the function's truth value for `row`. If it raises, record `row` and return False."""
        try:
            return bool(self.function(*decode_row(row, self.decoding)))
        except MemoryError:
            raise
        except Exception, SystemExit:
            self.raising_rows.append(row)
            return False

    def check_raising_rows(self, search: ExtensionSearch) -> None:
        """Raise InputError if `search` extends one of `raising_rows` to a solution."""
        variables = self.variables
        for row in self.raising_rows:
            if search.has_extension(variables, row):
                values = decode_row(row, self.decoding)
                try:  # again, as storing a traceback for each row would take too much memory
                    bool(self.function(*values))
                except (Exception, SystemExit) as error:
                    raise InputError(describe_call_error(self.name, error, self.scope, values)) from None
                raise InputError(
                    f"the constraint {self.name} raises only on some calls with {format_truncated(values)}"
                )

    def build_call(self, context: str = "") -> Call:
        try:
            pickled = pickle_by_value((self.function, self.decoding)).hex()
        except Exception as error:
            raise InputError(
                f"cannot pickle the constraint {self.name}: {describe_user_error(error)}"
            ) from None
        return Call(self.items, self.name, pickled, self.variables, context)

    def build_relaxation(self) -> Constraint:
        """Return the constraint that holds wherever the function is true or raises."""
        if self.table is None:
            return self.build_call()
        return Or([self.table, Table(self.items, self.raising_rows)]) if self.raising_rows else self.table


class FunctionTranslator:
    def __init__(
        self, encoding: ValueEncoding, variables: Mapping[Hashable, Linear], domains: Sequence[Domain]
    ) -> None:
        self.encoding, self.variables, self.domains = encoding, variables, domains
        self._remaining_combinations = MAX_TOTAL_TABULATED

    def get_items(self, scope: Sequence[Hashable]) -> list[Linear]:
        if unknown := [name for name in scope if name not in self.variables]:
            raise InputError(f"no variable is named {format_truncated(unknown[0])}")
        return [self.variables[name] for name in scope]

    def has_int_values(self, variable: Hashable) -> bool:
        """Return whether each value of `variable` is a built-in int that is its own code."""
        return all(
            type(value) is int and value == code for code, value in self.encoding.values[variable].items()
        )

    def translate_function(
        self, function: Callable[..., Any], scope: Sequence[Hashable], name: str
    ) -> UserFunction:
        """Tabulate `function` over `scope`, or sample it if it is too wide. Pass the result to `resolve_exceptions`."""
        items, values = self.get_items(scope), [self.encoding.values[variable] for variable in scope]
        decoding = None if all(map(self.has_int_values, scope)) else values
        result = UserFunction(function, name, scope, items, decoding)
        codes = [list(value_by_code) for value_by_code in values]
        combination_count = prod(map(len, codes))
        if combination_count > max(ALWAYS_TABULATED, min(self._remaining_combinations, MAX_TABULATED)):
            random = Random(0)
            for _ in range(SAMPLE_ROW_COUNT):
                result.evaluate_row(*map(random.choice, codes))
        else:
            if combination_count > ALWAYS_TABULATED:
                self._remaining_combinations -= combination_count
            result.table = tabulate(result.evaluate_row, items, codes)
        return result

    def resolve_exceptions(self, constraints: Sequence[Any]) -> list[Constraint]:
        """Return all the model's `constraints` as nodes. Raise InputError for an exception that is an error."""
        functions = {index: item for index, item in enumerate(constraints) if isinstance(item, UserFunction)}
        nodes: list[Any] = [
            constraint.table if isinstance(constraint, UserFunction) else to_constraint(constraint)
            for constraint in constraints
        ]
        if all(function.table is not None and not function.raising_rows for function in functions.values()):
            return nodes
        relaxations = [
            functions[index].build_relaxation() if index in functions else node
            for index, node in enumerate(nodes)
        ]
        search = ExtensionSearch(self.domains, relaxations, MAX_SEARCH_STEPS)
        for index, function in functions.items():
            try:
                function.check_raising_rows(search)
            except StepLimitExceeded:
                nodes[index] = None
        if call_indexes := [index for index, node in enumerate(nodes) if node is None]:
            names = {item.scope[0]: str(name) for name, item in self.variables.items()}
            context = pickle.dumps((names, self.domains, relaxations)).hex()
            for index in call_indexes:
                nodes[index] = functions[index].build_call(context)
        return nodes
