"""A user's Python function as a constraint, where it has too many combinations for a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import getitem, itemgetter
from typing import Any, NoReturn
lazy import pickle

from ..errors import InputError, describe_user_error, format_truncated
from .expression import Constraint, Expressions, Flattener, Integers, Namer
lazy from .extension_search import ExtensionSearch

type Decoding = Sequence[Mapping[int, Any]] | None
"""For each argument, the user's value by code. None if each code is its own value."""


class OnlyCallable(InputError):
    """A Call cannot be decomposed or serialized."""


class CallFailed(InputError):
    """The user's function raised, which is no fault of the solver that called it."""


class Call(Constraint, is_registered=False):
    """It is left out of KINDS, so that no JSON file can hold code and no random model has one."""

    items: Expressions
    name: str
    pickled: str
    """The user's function and its value decoding, as a pickle in hexadecimal. See `decode_row`."""
    model_variables: Integers = ()
    """The variable of each item in `context`."""
    context: str = ""
    """The pickled names, domains and constraints of the user's model, in which a function that raises is true.

    They decide whether an exception is an error, so that this does not depend on a solver's order of tests.
    Without `context`, an exception means true.
    """
    kind, prefers_table = "call", True

    @property
    def function(self) -> Callable[..., bool]:
        """Return the predicate on the items' values, which may raise CallFailed."""
        return _load_predicate(self.name, self.pickled, self.model_variables, self.context)

    def key(self) -> tuple[Any, ...]:
        """Leave out `context`, which the other constraints determine."""
        return self.kind, tuple(item.key() for item in self.items), self.name, self.pickled

    def evaluate(self, *arguments: Any) -> int:
        return bool(self.function(*arguments[0]))

    def as_filter(self) -> Callable[[Sequence[int]], Any]:
        """Return a test of complete solutions that is fast enough for millions of them."""
        indexes: list[Any] = [getattr(item, "variable", None) for item in self.items]
        if len(indexes) < 2 or None in indexes:
            return self.is_satisfied
        function, select_arguments = self.function, itemgetter(*indexes)
        return lambda solution: function(*select_arguments(solution))

    def decompose(self, model: Flattener) -> NoReturn:
        self.raise_unsupported(
            "so only a solver that calls Python takes it, such as backtracking or python-constraint"
        )

    def raise_unsupported(self, consequence: str) -> NoReturn:
        raise OnlyCallable(f"the function {self.name} has too many combinations to tabulate, {consequence}")

    def format_text(self, name: Namer) -> str:
        return f"{self.name}({', '.join(item.format_text(name) for item in self.items)})"


def decode_row(row: Sequence[int], decoding: Decoding) -> Sequence[Any]:
    """Return the user's values for the codes in `row`."""
    return row if decoding is None else list(map(getitem, decoding, row))


def describe_call_error(
    name: str, error: BaseException, variables: Iterable[Any], values: Iterable[Any]
) -> str:
    """Return the message for the `error` that the function `name` raised with `values` for `variables`."""
    assignment = ", ".join(
        f"{variable}={format_truncated(value)}" for variable, value in zip(variables, values, strict=True)
    )
    return (
        f"the constraint {name} raises {describe_user_error(error)} for {assignment}, "
        "which no other constraint excludes"
    )


@lru_cache(maxsize=4096)
def _load_predicate(name: str, pickled: str, variables: Integers, context: str) -> Callable[..., bool]:
    function, decoding = pickle.loads(bytes.fromhex(pickled))

    def evaluate_row(*row: int) -> bool:
        try:
            return bool(function(*(row if decoding is None else map(getitem, decoding, row))))
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            if not context:
                return True
            names, search = _load_context(context)
            if not search.has_extension(variables, row):
                return False
            scope = [names[variable] for variable in variables]
            raise CallFailed(describe_call_error(name, error, scope, decode_row(row, decoding))) from None

    return evaluate_row


@lru_cache(maxsize=16)
def _load_context(context: str) -> tuple[Mapping[int, str], ExtensionSearch]:
    names, domains, constraints = pickle.loads(bytes.fromhex(context))
    return names, ExtensionSearch(domains, constraints)
