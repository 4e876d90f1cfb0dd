"""Counts from the On-Line Encyclopedia of Integer Sequences. They verify solvers, so no solver reads them."""

import json
from pathlib import Path

_TABLE = json.loads(Path(__file__).with_name("published-counts.json").read_text(encoding="utf-8"))


def get_reference_counts(name: str) -> tuple[dict[int, int], str]:
    """Return the counts by N of the problem `name`, and their source."""
    entry = _TABLE[name]
    return dict(enumerate(entry["counts"], entry["first_n"])), entry["source"]
