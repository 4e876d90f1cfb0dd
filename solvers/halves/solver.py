"""The `halves` solver: partitions the pairs of column sets into squares, and counts each square tile by tile."""

from collections.abc import Sequence

import numba

from ...problems import Instance
from ...problems.queens_detection import is_plain_queens
from ..jit.decorators import warm_up_kernels
from ..runtime.context import yield_or_cancel
from ..solver import Part, Solver
from .plan import build_opening, build_patterns, iterate_squares
from .tile import count_tile

MAX_N = 25  # the diagonals of a half board fit in one word and eight table lookups
UNPARTITIONED_SQUARE_SIZE = 64  # larger than the square of a part, so that tables are built less often

# The side of a tile in column sets, by N. It decreases as the lists grow, to keep each kernel call short.
_TILE_SIZES = {20: 8, 21: 16, 22: 4, 23: 8, 24: 1, 25: 2}


class Halves(Solver):
    family = "halves"
    version = f"numba {numba.__version__}"
    releases_gil = True

    def warm_up(self) -> None:
        warm_up_kernels("halves")

    def supports(self, instance: Instance) -> bool:
        return is_plain_queens(instance) and instance.n <= MAX_N

    def count(self, instance: Instance) -> int:
        self._check_supported(instance)
        n, square_size = instance.n, UNPARTITIONED_SQUARE_SIZE
        return sum(_count_square(n, square, square_size) for square in iterate_squares(n, square_size))

    def parts(self, instance: Instance) -> Sequence[Part]:
        self._check_supported(instance)
        return list(iterate_squares(instance.n, _get_part_square_size(instance.n)))

    def count_part(self, instance: Instance, part: Part) -> int:
        self._check_supported(instance)
        return _count_square(instance.n, part, _get_part_square_size(instance.n))

    def _check_supported(self, instance: Instance) -> None:
        if not self.supports(instance):
            raise ValueError(
                f"halves supports only unrestricted queens boards up to N={MAX_N}, "
                f"not this {instance.problem or 'custom'} instance with N={instance.n}"
            )


def _get_part_square_size(n: int) -> int:
    return 32 if n % 2 else 16  # an odd board has many more pairs of column sets, each with shorter lists


def _count_square(n: int, square: Sequence[int], square_size: int) -> int:
    offset, top_left_count, first_left, first_right = square
    opening, patterns = build_opening(n, offset), build_patterns(n // 2)
    tile_size = _TILE_SIZES.get(n, square_size)
    left_sets = opening.left_sets[top_left_count][first_left : first_left + square_size]
    right_sets = opening.right_sets[top_left_count][first_right : first_right + square_size]
    total = 0
    for left_start in range(0, len(left_sets), tile_size):
        for right_start in range(0, len(right_sets), tile_size):
            yield_or_cancel()
            column_sets = (
                left_sets[left_start : left_start + tile_size],
                right_sets[right_start : right_start + tile_size],
            )
            total += count_tile(
                opening.words,
                opening.crossing_count,
                opening.shared_mask,
                opening.weight,
                *column_sets,
                patterns,
            )
    return total
