"""Garbage collector thresholds for crosscount's own processes.

Imports and models create millions of long-lived objects. By default, rescanning them takes a quarter of the time.
"""

import gc

_DEFAULT_THRESHOLDS = gc.get_threshold()
RAISED_THRESHOLDS = 50_000, 20


def raise_gc_thresholds() -> None:
    gc.set_threshold(*RAISED_THRESHOLDS)


def restore_gc_thresholds() -> None:
    """Restore the defaults for a user's solver, whose reference cycles may hold much memory."""
    gc.set_threshold(*_DEFAULT_THRESHOLDS)
