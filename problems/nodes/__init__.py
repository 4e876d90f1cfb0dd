"""The kinds of node in a model's expression tree. `expression.py` says what a kind consists of."""

from .all_different import AllDifferent
from .arithmetic import Abs, Power, Product
from .automata import MDD, Regular
from .comparison import Compare, Define, In, IsTrue
from .counting import Cardinality, DistinctValues, Occurrences
from .division import FloorDivide, Modulo, Quotient, Remainder
from .expression import Constraint, Expression
from .lexicographic import LexLess
from .logic import And, Implies, Not, Or, Xor
from .permutations import Circuit, Inverse
from .scheduling import Cumulative, NoOverlap, Packing
from .selection import Element, IfThenElse, Max, Min
from .sums import Linear, Sum
from .table import Table, tabulate
from .tours import Tours

__all__ = [
    "MDD",
    "Abs",
    "AllDifferent",
    "And",
    "Cardinality",
    "Circuit",
    "Compare",
    "Constraint",
    "Cumulative",
    "Define",
    "DistinctValues",
    "Element",
    "Expression",
    "FloorDivide",
    "IfThenElse",
    "Implies",
    "In",
    "Inverse",
    "IsTrue",
    "LexLess",
    "Linear",
    "Max",
    "Min",
    "Modulo",
    "NoOverlap",
    "Not",
    "Occurrences",
    "Or",
    "Packing",
    "Power",
    "Product",
    "Quotient",
    "Regular",
    "Remainder",
    "Sum",
    "Table",
    "Tours",
    "Xor",
    "tabulate",
]
