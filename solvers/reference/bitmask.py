"""The classic recursion: three integers hold the columns and diagonals under attack."""

from collections.abc import Iterator, Sequence

from ...problems import Instance, Solution
from ...problems.queens_detection import is_plain_queens, is_queens_for_recursion
from ..solver import Part, Solver, restrict_to_part


class Bitmask(Solver):
    family = "pure-python"

    def supports(self, instance: Instance) -> bool:
        return is_queens_for_recursion(instance)

    def count(self, instance: Instance) -> int:
        row_masks = _build_row_masks(instance)
        last_row = len(row_masks) - 1

        def count_subtree(row: int, free: int, columns: int, rising: int, falling: int) -> int:
            if row == last_row:
                return free.bit_count()
            total, allowed = 0, row_masks[row + 1]
            while free:
                queen = free & -free
                free ^= queen
                next_columns = columns | queen
                next_rising, next_falling = (rising | queen) << 1, (falling | queen) >> 1
                if next_free := allowed & ~(next_columns | next_rising | next_falling):
                    total += count_subtree(row + 1, next_free, next_columns, next_rising, next_falling)
            return total

        if not row_masks:
            return 1
        if not is_plain_queens(instance):
            return count_subtree(0, row_masks[0], 0, 0, 0)
        # By mirror symmetry, a first queen in the left half counts twice.
        half = instance.n // 2
        total = 2 * count_subtree(0, (1 << half) - 1, 0, 0, 0)
        if instance.n % 2:
            total += count_subtree(0, 1 << half, 0, 0, 0)
        return total

    def parts(self, instance: Instance) -> Sequence[Part]:
        parts = super().parts(instance)
        if not is_plain_queens(instance):
            return parts
        return [part for part in parts if _get_mirror_weight(restrict_to_part(instance, part))]

    def count_part(self, instance: Instance, part: Part) -> int:
        weight = _get_mirror_weight(restrict_to_part(instance, part)) if is_plain_queens(instance) else 1
        return weight * super().count_part(instance, part)

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        row_masks = _build_row_masks(instance)

        def extend_placement(
            placement: Solution, columns: int, rising: int, falling: int
        ) -> Iterator[Solution]:
            if len(placement) == len(row_masks):
                yield placement
                return
            free = row_masks[len(placement)] & ~(columns | rising | falling)
            while free:
                queen = free & -free
                free ^= queen
                extended = (*placement, queen.bit_length() - 1)
                yield from extend_placement(
                    extended, columns | queen, (rising | queen) << 1, (falling | queen) >> 1
                )

        return extend_placement((), 0, 0, 0)


def _get_mirror_weight(subproblem: Instance) -> int:
    """Return 2 if `subproblem` also represents its mirror image, 0 if that image represents it, and 1 otherwise."""
    if not subproblem.n or len(subproblem.domains[0]) != 1:
        return 1
    offset_from_centre = 2 * subproblem.domains[0][0] + 1 - subproblem.n
    if offset_from_centre == 0:
        return 1
    return 2 if offset_from_centre < 0 else 0


def _build_row_masks(instance: Instance) -> list[int]:
    return [sum(1 << column for column in domain) for domain in instance.domains]
