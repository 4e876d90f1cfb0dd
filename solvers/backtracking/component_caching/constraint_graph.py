"""The read-only constraint graph and branching order of the caching search."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...jit.decorators import Array
from ..forward_checking.encoding import TERM_EXPRESSION, TERM_VARIABLE, JaggedArray, build_jagged_array
from ..forward_checking.search import ForwardCheckingRoot
from ..propagators.linear_le import propagate_linear_le

ARGUMENTS, IS_INEQUALITY, IS_EXACT, PROPAGATOR_COLUMNS = range(4)


class ConstraintGraph(NamedTuple):
    """Propagators and groups are both *constraints* here. The propagators have the lowest indices."""

    order: Array  # the branching order, with the auxiliary variables last
    order_index: Array  # by variable: its index in `order`
    neighbours: JaggedArray  # by variable: the variables that its conflict masks prune
    propagators: Array  # by propagator: its ARGUMENTS offset, IS_INEQUALITY and IS_EXACT
    scopes: JaggedArray  # by constraint
    constraints: JaggedArray  # by variable
    first_term: Array  # by expression of a group, and one more for the end
    initial_domains: Array
    counted: int

    @classmethod
    def build(cls, root: ForwardCheckingRoot, order: Sequence[int]) -> Self:
        model, variables, propagators = root.encoded_model, np.array(order, np.int64), root.propagators
        propagator_incidences = np.array(
            [
                (index, variable)
                for index, propagator in enumerate(propagators)
                for variable in propagator.scope
            ],
            np.int64,
        )
        group_incidences = np.stack(
            [
                len(propagators) + model.expression_group[model.terms[:, TERM_EXPRESSION]],
                model.terms[:, TERM_VARIABLE],
            ],
            1,
        )
        constraints, members = np.concatenate([propagator_incidences.reshape(-1, 2), group_incidences]).T
        return cls(
            order=variables,
            order_index=np.argsort(variables),
            neighbours=_find_neighbours(root),
            propagators=np.array(
                [
                    (propagator.offset, propagator.function is propagate_linear_le, propagator.is_exact)
                    for propagator in propagators
                ],
                np.int64,
            ).reshape(-1, PROPAGATOR_COLUMNS),
            scopes=build_jagged_array(len(propagators) + len(model.first_member) - 1, constraints, members),
            constraints=build_jagged_array(root.variable_count, members, constraints),
            first_term=np.searchsorted(
                model.terms[:, TERM_EXPRESSION], np.arange(len(model.expression_group) + 1)
            ),
            initial_domains=root.state,
            counted=root.model.counted,
        )


def _find_neighbours(root: ForwardCheckingRoot) -> JaggedArray:
    model = root.encoded_model
    adjacency = np.zeros((0, 0), bool)
    if len(model.conflict_masks):
        by_word = (
            np.bitwise_or.reduceat(model.conflict_masks, model.first_value[:-1]) & root.state[: model.sums]
        )
        adjacency = np.logical_or.reduceat(by_word != 0, model.first_word[:-1], axis=1)
        np.fill_diagonal(adjacency, False)
    return build_jagged_array(root.variable_count, *np.nonzero(adjacency))
