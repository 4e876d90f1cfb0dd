"""The built-in problems by name."""

from functools import lru_cache

from ..instance import RESERVED_NAMES
from ..problem import Problem
from .all_interval import AllInterval
from .balanced_matrices import BalancedMatrices
from .costas import Costas
from .domino_tilings import DominoTilings
from .grid_colourings import GridColourings
from .involutions import Involutions
from .langford import Langford
from .latin_squares import LatinSquares
from .menage import Menage
from .queens import Queens, Superqueens, ToroidalQueens

CATALOGUE: dict[str, Problem] = {
    problem.name: problem()
    for problem in (
        Queens,
        ToroidalQueens,
        Superqueens,
        Costas,
        Langford,
        AllInterval,
        LatinSquares,
        Menage,
        Involutions,
        GridColourings,
        DominoTilings,
        BalancedMatrices,
    )
}
DEFAULT_PROBLEM = CATALOGUE[Queens.name]
"""The default problem."""

for _problem in CATALOGUE.values():
    # Caching is safe here: unlike a user's problem, a built-in one is never modified.
    _problem.instance = lru_cache(maxsize=16, typed=True)(_problem.instance)
    RESERVED_NAMES[_problem.name] = _problem.contains_instance
