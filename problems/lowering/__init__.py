"""Rewrite a model into the kinds that a solver has, with helpers that keep the count."""

from .capacity import BASIC_CAPACITY, Capacity, SharedRowsCapacity, TooLarge
from .flattening import lower_instance
from .functional_dependencies import are_auxiliaries_determined
from .vocabulary import BASIC, Vocabulary, as_basic_constraint, as_linear, as_linears, has_only_basic_kinds

__all__ = [
    "BASIC",
    "BASIC_CAPACITY",
    "Capacity",
    "SharedRowsCapacity",
    "TooLarge",
    "Vocabulary",
    "are_auxiliaries_determined",
    "as_basic_constraint",
    "as_linear",
    "as_linears",
    "has_only_basic_kinds",
    "lower_instance",
]
