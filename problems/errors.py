"""The one error for input that crosscount cannot use, and the checks that every reader shares."""

import operator
import reprlib
from collections.abc import Iterable, Sequence
from itertools import islice
from os import PathLike
from typing import Any
lazy import traceback
lazy from pathlib import Path

MAX_NAMES_IN_MESSAGE = 12

type FilePath = str | PathLike[str]


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


def format_truncated(value: object) -> str:
    """Format `value` for a one-line message, truncating it if it is long."""
    try:
        return reprlib.repr(value)
    except ValueError:  # Python refuses to print integers of thousands of digits
        return "an enormous number"


def format_names(names: Sequence[str]) -> str:
    """Join the first of `names` for a message, with the count of the remaining ones."""
    text = ", ".join(names[:MAX_NAMES_IN_MESSAGE])
    if len(names) > MAX_NAMES_IN_MESSAGE:
        text += f" and {len(names) - MAX_NAMES_IN_MESSAGE:,} more"
    return text


def require_integer(value: Any, description: str) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{description} must be a whole number, not {format_truncated(value)}")
    return operator.index(value)


def collect_limited[Item](limit: int, items: Iterable[Item], description: str) -> tuple[Item, ...]:
    """Return `items` as a tuple. Raise InputError, naming `description`, after reading `limit` + 1 of them."""
    if type(items) not in (list, tuple) and (
        not isinstance(items, Iterable) or isinstance(items, str | dict)
    ):
        raise InputError(f"expected a list of {description}, not {format_truncated(items)}")
    collected = tuple(islice(items, limit + 1))
    if len(collected) > limit:
        raise InputError(f"too many {description}: the limit is {limit:,}")
    return collected


def describe_user_error(error: BaseException) -> str:
    """Format the `error` that a user's code raised, with its location in that code, as one line."""
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    package_directory = Path(__file__).parent
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith("<") and not Path(frame.filename).is_relative_to(package_directory):
            return f"{text} ({Path(frame.filename).name}, line {frame.lineno})"
    return text
