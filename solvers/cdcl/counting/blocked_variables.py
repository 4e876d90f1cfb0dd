"""Remove a variable that is not counted, with its clauses, once every resolvent on it is a tautology.

Such a *blocked* variable can take a value that satisfies those clauses, whatever values the others take. An example is
a gate whose output no clause reads any more. Removing it can block its inputs, and so a whole cone of a circuit.
"""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.function_pointers import clear_lowest_bit
from ...jit.simd import find_lowest_bit
from ...jit.structs import Int8s, Int32s, Struct
from ..cnf import SUPPORT, Cnf, compute_group_starts
from .bitset import Bitset, build_bitset, has_member
from .residual_graph import ResidualGraph, remove_clauses, remove_vertex

NO_WITNESS = -1


class BlockedVariables(Struct):
    graph: ResidualGraph
    candidates: Bitset
    occurrence_starts: Int32s
    occurrences: Int32s
    """By literal, its clauses, including the binary ones."""
    witnesses: Int32s
    """By literal, its clause in the last pair whose resolvent was no tautology."""
    marks: Int8s
    """Flags by literal, which are 0 between calls."""


def create_blocked_variables(cnf: Cnf, graph: ResidualGraph) -> BlockedVariables:
    return BlockedVariables(
        graph=graph,
        candidates=build_bitset(cnf.roles < SUPPORT, graph.node_count),
        occurrence_starts=compute_group_starts(cnf.literals, 2 * cnf.variable_count),
        occurrences=cnf.variable_count + cnf.clause_indices[np.argsort(cnf.literals, kind="stable")],
        witnesses=np.full(2 * cnf.variable_count, NO_WITNESS, np.int32),
        marks=np.zeros(2 * cnf.variable_count, np.int8),
    )


@noinline_kernel
def remove_blocked_variables(blocked: BlockedVariables) -> None:
    """Test the graph's seeds, which have lost a clause. A removal adds seeds, which are tested too."""
    graph, words, seed_index = blocked.graph, blocked.graph.members.words, 0
    while seed_index < graph.seeds_length:
        word_index = graph.seeds[seed_index]
        mask = graph.seeds[seed_index + 1] & words[word_index] & blocked.candidates.words[word_index]
        seed_index += 2
        while mask:
            variable, mask = 64 * word_index + find_lowest_bit(mask), clear_lowest_bit(mask)
            first, second = blocked.witnesses[2 * variable], blocked.witnesses[2 * variable + 1]
            graph.cost += 4
            if first != NO_WITNESS and _is_active(graph, first) and _is_active(graph, second):
                continue
            if not _try_find_witnesses(blocked, variable):
                remove_vertex(graph, variable)
                remove_clauses(graph, 2 * variable)
                remove_clauses(graph, 2 * variable + 1)


@inline_kernel
def _is_active(graph: ResidualGraph, clause: int) -> int:
    """Return whether `clause`, which has a variable in `members`, is neither satisfied nor removed."""
    if clause < graph.node_count:
        return graph.active_words[clause >> 6] >> (clause & 63) & 1
    literals = graph.clause_literals + graph.clause_starts[clause]
    return has_member(graph.members, literals[0] >> 1) & has_member(graph.members, literals[1] >> 1)


@noinline_kernel
def _try_find_witnesses(blocked: BlockedVariables, variable: int) -> bool:
    graph, marks, is_found = blocked.graph, blocked.marks, False
    starts, literals, positive = graph.clause_starts, graph.clause_literals, 2 * variable
    for first_index in range(blocked.occurrence_starts[positive], blocked.occurrence_starts[positive + 1]):
        first = blocked.occurrences[first_index]
        graph.cost += 2
        if not _is_active(graph, first):
            continue
        for index in range(starts[first], starts[first + 1]):
            marks[literals[index] ^ 1] = 1
        for second_index in range(
            blocked.occurrence_starts[positive + 1], blocked.occurrence_starts[positive + 2]
        ):
            second, opposite_count = blocked.occurrences[second_index], 0
            graph.cost += 2
            if not _is_active(graph, second):
                continue
            for index in range(starts[second], starts[second + 1]):
                opposite_count += marks[literals[index]]
            graph.cost += starts[second + 1] - starts[second]
            if opposite_count == 1:
                blocked.witnesses[positive], blocked.witnesses[positive + 1], is_found = first, second, True
                break
        for index in range(starts[first], starts[first + 1]):
            marks[literals[index] ^ 1] = 0
        if is_found:
            break
    return is_found
