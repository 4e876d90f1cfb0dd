"""Multiply small constraints as dense arrays."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ...jit.decorators import Array

type Factor = tuple[Sequence[int], Array]
"""A scope, and an array with an axis for each of its variables."""


def multiply_factors(factors: Sequence[Factor], variables: Sequence[int]) -> Array:
    """Return the product of `factors`, with an axis for each of `variables`. Each must occur in some factor."""
    aligned = []
    for scope, values in factors:
        axes = [variables.index(variable) for variable in scope]
        shape = [values.shape[scope.index(variable)] if variable in scope else 1 for variable in variables]
        aligned.append(values.transpose(np.argsort(axes)).reshape(shape))
    return reduce(np.multiply, sorted(aligned, key=np.size))
