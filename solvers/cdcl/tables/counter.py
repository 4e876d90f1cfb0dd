"""Count by tables, modulo enough coprime numbers that the Chinese remainder theorem gives the exact count."""

import math
from functools import cached_property, partial
from itertools import batched

import numpy as np

from ...jit.simd import LANES_64
from ..cnf import EXISTENTIAL, SUPPORT, Cnf
from ..decomposition.forest import Decomposition
from ..slicing import run_in_slices
from .kernel import COST_PER_PRODUCT, COST_PER_VERTEX, RADIX_BITS, continue_filling, create_table_filling
from .schedule import Schedule, build_schedule

MODULUS_LIMIT = 1 << 30
MODULUS_BITS = 29
"""Every modulus exceeds 2^29."""
BYTES_PER_ENTRY = 4 * LANES_64
MAX_WIDTH = 40


class TableCounter:
    def __init__(self, cnf: Cnf, decomposition: Decomposition) -> None:
        self._cnf, self._decomposition = cnf, decomposition
        self._pass_count = int(np.count_nonzero(cnf.roles == SUPPORT)) // (MODULUS_BITS * LANES_64) + 1

    def compute_cost(self) -> float:
        """Return the cost of `count_all`, which is infinite if tables cannot count the formula."""
        parents, sizes = self._decomposition.parents, self._decomposition.separator_sizes.astype(np.int64)
        is_narrow = self._decomposition.is_complete and self._decomposition.width <= MAX_WIDTH
        if not len(parents) or not is_narrow or (self._cnf.roles == EXISTENTIAL).any():
            return math.inf
        product_count = (2 << sizes).sum() + (2 << sizes[parents[parents >= 0]]).sum()
        return self._pass_count * (COST_PER_PRODUCT * int(product_count) + COST_PER_VERTEX * len(parents))

    def compute_memory(self) -> int:
        return BYTES_PER_ENTRY * self._schedule.entry_count

    def count_all(self) -> int:
        schedule, count, modulus_product = self._schedule, 0, 1
        filling, tables = create_table_filling(schedule), _allocate_entries(schedule.entry_count)
        multiplication_count = int(np.maximum(np.diff(schedule.child_starts)[:-1] - 1, 0).sum())
        for moduli in batched(_list_moduli(LANES_64 * self._pass_count), LANES_64, strict=True):
            inverses = [pow(-modulus, -1, 1 << RADIX_BITS) for modulus in moduli]
            constants = np.array([*moduli, *inverses, *[1] * LANES_64], np.uint32)
            filling.vertex = 0
            run_in_slices(filling, math.inf, partial(continue_filling, filling, tables, constants))
            root_entries = tables.reshape(-1, LANES_64)[schedule.table_starts[schedule.roots]]
            for modulus, factors in zip(moduli, root_entries.T.tolist(), strict=True):
                residue = pow(2, RADIX_BITS * multiplication_count, modulus)
                for factor in factors:
                    residue = residue * factor % modulus
                count += (residue - count) * pow(modulus_product, -1, modulus) % modulus * modulus_product
                modulus_product *= modulus
        return count << self._cnf.free_count

    @cached_property
    def _schedule(self) -> Schedule:
        return build_schedule(self._cnf, self._decomposition)


def _allocate_entries(entry_count: int) -> np.ndarray:
    """Return an array in which no entry crosses a cache line."""
    memory = np.empty(LANES_64 * (entry_count + 1), np.uint32)
    return memory[-memory.ctypes.data % BYTES_PER_ENTRY // 4 :][: LANES_64 * entry_count]


def _list_moduli(modulus_count: int) -> list[int]:
    moduli, product, candidate = [], 1, MODULUS_LIMIT - 1
    while len(moduli) < modulus_count:
        if math.gcd(candidate, product) == 1:
            moduli.append(candidate)
            product *= candidate
        candidate -= 2
    return moduli
