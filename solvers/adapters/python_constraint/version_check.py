"""Distinguish python-constraint2 from python-constraint 1.x, which has the same import name and miscounts."""

import constraint

from ...solver import Unavailable


def check_library_version() -> None:
    if not hasattr(constraint, "OptimizedBacktrackingSolver"):
        raise Unavailable(
            "the old python-constraint 1.x shadows python-constraint2: run "
            "pip uninstall python-constraint && pip install --force-reinstall python-constraint2"
        )
