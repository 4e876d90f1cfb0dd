"""The limits of one run, and the validation of numeric options."""

import math
import re
from dataclasses import dataclass

lazy import psutil

from ..problems.errors import InputError, format_truncated, require_integer
from .budgets import STARTUP_TIMEOUT
from .system_resources import get_usable_memory

MAX_JOBS = 1024
_BYTES_PER_UNIT = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf
    memory: float = math.inf
    startup_seconds: float = STARTUP_TIMEOUT
    """For import, compilation and warm-up, which may also use the default memory."""

    def to_startup_limits(self) -> Limits:
        return Limits(self.startup_seconds, max(self.memory, get_default_memory()), self.startup_seconds)


def create_limits(timeout: float, memory: int | str | None, startup_timeout: float) -> Limits:
    return Limits(
        require_positive(timeout, "the timeout"),
        get_default_memory() if memory is None else parse_memory(memory),
        require_positive(startup_timeout, "the start-up timeout"),
    )


def get_default_memory() -> int:
    return get_usable_memory() // 2


def compute_memory_budget(memory_limit: float) -> float:
    """Return the bytes that a solver may allocate under `memory_limit`, with a safety margin."""
    free_bytes = min(memory_limit, get_usable_memory()) - psutil.Process().memory_info().rss
    return max(0.75 * free_bytes, _BYTES_PER_UNIT["M"])


def require_positive(value: float, parameter: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e100:
        raise InputError(f"{parameter} must be a positive number, not {format_truncated(value)}")
    return float(value)


def require_in_range(maximum: int, value: int, parameter: str) -> int:
    if not 1 <= require_integer(value, parameter) <= maximum:
        raise InputError(f"{parameter} must be from 1 to {maximum:,}, not {format_truncated(value)}")
    return value


def parse_memory(size: int | str) -> int:
    match = re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]+)?)\s*([KMGT]?)(?:I?B)?\s*", str(size).upper())
    byte_count = int(float(match[1]) * _BYTES_PER_UNIT[match[2]]) if match else 0
    if byte_count < _BYTES_PER_UNIT["M"]:
        raise InputError(
            f"the memory limit must be a size of at least 1M, such as 128M or 2G, not {format_truncated(size)}"
        )
    return byte_count
