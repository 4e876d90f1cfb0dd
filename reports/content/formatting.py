"""Format numbers and user-supplied text for display."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
lazy from decimal import Decimal
lazy from fractions import Fraction

from ...harness.questions import Answer
from ...harness.results import Result, format_answer

type Quote = Callable[[str], str]
"""Escapes and delimits user-supplied text for one output format."""
MAX_REASONS = 4
MAX_CASE_LABELS = 3
MAX_COUNT_LENGTH = 30
MAX_NAME_LENGTH = 32
MAX_HEADING_LENGTH = 14  # on one line of a wide table
MIN_CHARACTERS_SAVED = 8  # by an abbreviation
NAME_BREAK = re.compile(r"(?<=[:,/_… ])(?=[^\W\d])")
_WORD = re.compile(r"[^\W_]+[\W_]*|[\W_]+")
_NAME_SEGMENT = re.compile(r"[^:,/ ]+[:,/ ]*|[:,/ ]+")


def format_significant(value: float) -> str:
    """Format `value` with three significant digits and no exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}" if rounded >= 1e-4 else "0"


def format_duration(seconds: float) -> str:
    for unit, size, upper_bound in (
        ("µs", 1e-6, 999.5),
        ("ms", 1e-3, 999.5),
        ("s", 1, 120),
        ("min", 60, 120),
        ("h", 3600, 72),
    ):
        if seconds / size < upper_bound:
            return f"{format_significant(seconds / size)} {unit}"
    return f"{format_significant(seconds / 86400)} days"


def format_megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def format_ratio(ratio: float) -> str:
    return f"{format_significant(ratio)}×"


def format_percentage(fraction: float) -> str:
    if 0 < fraction < 1e-5:
        return "<0.001%"
    return f"{format_significant(100 * fraction)}%"


def format_count(count: Answer | None) -> str:
    """Format `count` for a table cell, truncated if long. JSON and CSV give every digit."""
    if count is None:
        return ""
    text = format_answer(count)
    if len(text) <= MAX_COUNT_LENGTH:
        return text
    if isinstance(count, Fraction):
        return f"≈{Decimal(count.numerator) / count.denominator:.15g}"
    return f"{text[:12]}… ({len(text)} digits)"


def escape_controls(text: str) -> str:
    """Escape control characters in `text`, so that they cannot control a terminal or break a table."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def escape_lines(text: str) -> list[str]:
    return [escape_controls(line.rstrip("\r").expandtabs()) for line in text.split("\n")]


def abbreviate_names(names: Sequence[str]) -> dict[str, str]:
    """Map `names` to distinct abbreviations. A long name loses the segments that it shares with others."""
    segments = {name: _NAME_SEGMENT.findall(escape_controls(name)) for name in names}
    frequencies = Counter(
        segment
        for name_segments in segments.values()
        for segment in {segment.rstrip(":,/ ") for segment in name_segments}
    )
    abbreviations = {
        name: _abbreviate_name(name_segments, frequencies) for name, name_segments in segments.items()
    }
    abbreviation_counts = Counter(abbreviations.values())
    return {
        name: text if abbreviation_counts[text] == 1 else escape_controls(name)
        for name, text in abbreviations.items()
    }


def _abbreviate_name(segments: list[str], frequencies: Counter[str]) -> str:
    def join_retained() -> str:
        return re.sub("…+", "…", "".join(retained))

    retained, shared = list(segments), [frequencies[segment.rstrip(":,/ ")] for segment in segments]
    # The first segment names the solver, so it is elided last.
    for index in sorted(
        range(len(segments)), key=lambda index: (index == 0, -shared[index], -len(segments[index]))
    ):
        if (
            len(join_retained()) > MAX_NAME_LENGTH
            and shared[index] > min(shared)
            and (index or len(segments[index]) > MAX_NAME_LENGTH // 3)
        ):
            retained[index] = "…"
    name, abbreviation = "".join(segments), _elide_middle_words(join_retained())
    return abbreviation if len(name) - len(abbreviation) >= MIN_CHARACTERS_SAVED else name


def _elide_middle_words(text: str) -> str:
    """Shorten `text` towards MAX_NAME_LENGTH by whole words. The first and the last word stay."""
    words = _WORD.findall(text)
    if len(text) < MAX_NAME_LENGTH + MIN_CHARACTERS_SAVED or len(words) < 3:
        return text
    head, tail = words.pop(0), words.pop()
    while len(head + words[0]) < MAX_NAME_LENGTH // 2 and len(words) > 1:
        head += words.pop(0)
    while len(head + words[-1] + tail) < MAX_NAME_LENGTH and len(words) > 1:
        tail = words.pop() + tail
    return f"{head.rstrip('…')}…{tail}"


def wrap_name(name: str, max_length: int) -> list[str]:
    """Split `name` after its separators into lines of `max_length`. A longer word stays whole."""
    lines = [""]
    for segment in NAME_BREAK.split(name):
        if lines[-1] and len(lines[-1] + segment) > max_length:
            lines.append("")
        lines[-1] += segment
    return [line.rstrip() for line in lines]


def find_shared_directory(labels: Sequence[str]) -> str:
    """Return the longest prefix of all `labels` that ends in a slash, or "" for fewer than two labels."""
    if len(labels) < 2:
        return ""
    columns = zip(*(label.split("/")[:-1] for label in labels), strict=False)
    return "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, columns))


def remove_directory(label: str, directory: str) -> str:
    """Remove `directory` from the start of each path in `label`, which may name a model and its data."""
    return re.sub(f"(?<![^ ]){re.escape(directory)}", "", label)


def join_with_and(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def format_size_ranges(sizes: list[int]) -> str:
    """Format `sizes` as the command line takes them: 4..8,10."""
    runs: list[list[int]] = []
    for n in sorted(set(sizes)):
        if runs and runs[-1][1] == n - 1:
            runs[-1][1] = n
        else:
            runs.append([n, n])
    return ",".join(str(first) if first == last else f"{first}..{last}" for first, last in runs)


def format_cases(results: Sequence[Result], is_series: bool, quote: Quote) -> str:
    """Format the cases of `results`: `N=4..8`, or the first few labels."""
    if is_series:
        return f"N={format_size_ranges([result.n or 0 for result in results])}"
    labels = list(dict.fromkeys(result.case for result in results))
    overflow = [f"{len(labels) - MAX_CASE_LABELS:,} more"] if len(labels) > MAX_CASE_LABELS else []
    return join_with_and([*map(quote, labels[:MAX_CASE_LABELS]), *overflow])


def join_reasons(reasons: list[str]) -> str:
    overflow = [f"{len(reasons) - MAX_REASONS} more"] if len(reasons) > MAX_REASONS else []
    return "; ".join(reasons[:MAX_REASONS] + overflow)
