"""Parse `key=value,key=value`. A value is JSON if it is valid JSON, and otherwise a string."""

import json
from collections.abc import Mapping
from typing import Any

from ...problems import InputError
from ...problems.errors import format_truncated


def parse_options(text: str) -> dict[str, Any]:
    options = {}
    while text := text.strip():
        key, equals, remaining_text = (token.strip() for token in text.partition("="))
        if not equals or not key.isidentifier():
            raise InputError(f"cannot read the option {format_truncated(text)}: write key=value")
        if key in options:
            raise InputError(f"the option {key} is given twice")
        options[key], text = _parse_first_value(remaining_text)
    return options


def format_options(options: Mapping[str, Any]) -> str:
    """Return the text that `parse_options` parses as `options`. A string is quoted only where it must be."""
    items = []
    for key, value in options.items():
        is_unquoted = isinstance(value, str) and _parse_first_value(value) == (value, "")
        items.append(f"{key}={value if is_unquoted else json.dumps(value)}")
    return ",".join(items)


def _parse_first_value(text: str) -> tuple[Any, str]:
    """Return the first value, and the text after its comma. A JSON list or string may contain commas."""
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except ValueError, RecursionError:
        pass
    else:
        trailing_text, _, remaining_text = text[end:].partition(",")
        if not trailing_text.strip():
            return value, remaining_text
    value, _, remaining_text = text.partition(",")
    return value.strip(), remaining_text
