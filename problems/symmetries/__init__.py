"""Symmetries of a model: how they are declared, the group that they generate, and the models derived from it."""

from .declarations import (
    Columns,
    Complement,
    Cycle,
    Generator,
    LiteralGenerator,
    Positions,
    Reversal,
    Rows,
    Square,
    Subgroup,
    Symmetry,
    Values,
    Vertices,
)

__all__ = [
    "Columns",
    "Complement",
    "Cycle",
    "Generator",
    "LiteralGenerator",
    "Positions",
    "Reversal",
    "Rows",
    "Square",
    "Subgroup",
    "Symmetry",
    "Values",
    "Vertices",
]
