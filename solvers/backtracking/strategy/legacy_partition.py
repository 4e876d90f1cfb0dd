"""Rebuild the partition of version 0.1.0. Its checkpoints store only a hash of their parts."""

import math
from contextlib import suppress

from ....problems import Instance
from ...solver import Part
from ..presolve.aliases import UnsatisfiableError, eliminate_aliases
from ..presolve.constraint_factory import ModelTranslator
from .candidates import build_forward_checking_root
from .partition import partition_tree


def build_legacy_parts(instance: Instance, target_count: int) -> list[Part]:
    """Partition the connected `instance` by forward checking, with no cost limit and with fixed variables retained."""
    with suppress(UnsatisfiableError):
        reduced_model = eliminate_aliases(instance, keeps_constants=True)
        model = ModelTranslator(instance, reduced_model, keeps_groups=True).model
        if (root := build_forward_checking_root(model)) is not None:
            return partition_tree(root, target_count, math.inf)
    return []
