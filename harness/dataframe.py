"""Convert results to a pandas DataFrame."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import Any

import pandas as pd

# Each column is the attribute of Result with that name. None stands for a number that may be large or fractional.
_DTYPES: dict[str, str | None] = {
    "solver": "str",
    "line": "str",
    "problem": "str",
    "case": "str",
    "model": "str",
    "data": "str",
    "n": "Int64",
    "seed": "Int64",
    "question": "str",
    "status": "str",
    "count": None,
    "exists": "boolean",
    "optimum": None,
    "best": None,
    "bound": None,
    "is_maximised": "boolean",
    "primal_integral": "float64",
    "seconds": "float64",
    "run_seconds": "float64",
    "cpu_seconds": "float64",
    "peak_memory": "Int64",
    "samples": "object",
    "incumbents": "object",
    "statistics": "object",
    "configuration": "str",
    "timed_on": "str",
    "detail": "str",
}


def build_dataframe(results: Sequence[object], reference_names: Collection[str]) -> pd.DataFrame:
    """Return a row for each of `results`. The columns are the same whatever the question."""
    frame = pd.DataFrame(
        {
            name: _build_column([getattr(result, name) for result in results], dtype)
            for name, dtype in _DTYPES.items()
        }
    )
    return frame.assign(is_reference=frame["solver"].isin(list(reference_names)))


def _build_column(values: list[Any], dtype: str | None) -> pd.Series:
    """Build a column of `dtype`. With None, integers stay exact, where pandas would round them beside a null."""
    if dtype is None:
        if any(isinstance(value, Fraction) for value in values):
            dtype = "float64"
        else:
            dtype = "Int64" if all(abs(value or 0) < 2**63 for value in values) else "object"
    return pd.Series([value.value if isinstance(value, StrEnum) else value for value in values], dtype=dtype)
