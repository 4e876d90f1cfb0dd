"""The questions that a case can ask, and their answers."""

from enum import StrEnum

from ..problems.rationals import Rational


class Question(StrEnum):
    COUNT = "count"
    EXISTS = "exists"
    OPTIMUM = "optimum"


class Existence(StrEnum):
    SATISFIABLE = "satisfiable"
    UNSATISFIABLE = "unsatisfiable"

    @classmethod
    def from_bool(cls, has_solution: object) -> Existence:
        return cls.SATISFIABLE if has_solution else cls.UNSATISFIABLE


type Answer = Rational | Existence
"""A count, an optimum, or whether there is a solution. With no solution, the optimum is UNSATISFIABLE."""
