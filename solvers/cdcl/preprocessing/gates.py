"""Find clauses that define a variable: without it they are unsatisfiable, so at most one of its values fits.

A small DPLL search on bit masks finds AND, XOR, if-then-else and irregular gates alike.
"""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.function_pointers import clear_lowest_bit
from ...jit.simd import find_lowest_bit
from ...jit.structs import Int8s, Int32s, Int64s, Struct
from ..containers.list_pool import get_items
from .occurrences import ClauseSet, list_occurrences

MAX_BITS = 62
"""The limit on the clauses and on the variables of one search."""
MAX_NODES = 200


class GateFinder(Struct):
    clauses: ClauseSet
    roles: Int8s
    is_in_gate: Int8s
    """By clause, the result of the last search that included it."""
    variable_bits: Int64s
    """By variable, its bit during `find_gate`, and otherwise 0."""
    variables: Int32s
    candidates: Int32s
    positive_masks: Int64s
    negative_masks: Int64s
    dependencies: Int64s
    """By the bit index of an assigned variable, the mask of the candidates that imply its value."""
    stack: Int64s


def create_gate_finder(clauses: ClauseSet, roles: Int8s) -> GateFinder:
    return GateFinder(
        clauses=clauses,
        roles=roles,
        is_in_gate=np.zeros(clauses.capacity, np.int8),
        variable_bits=np.zeros(len(roles), np.int64),
        variables=np.zeros(MAX_BITS, np.int32),
        candidates=np.zeros(MAX_BITS, np.int32),
        positive_masks=np.zeros(MAX_BITS, np.int64),
        negative_masks=np.zeros(MAX_BITS, np.int64),
        dependencies=np.zeros(MAX_BITS, np.int64),
        stack=np.zeros(2 * MAX_BITS + 4, np.int64),
    )


@noinline_kernel
def find_gate(finder: GateFinder, variable: int, min_role: int) -> bool:
    """Return whether variables of at least `min_role` define `variable`, and set `is_in_gate` for its clauses."""
    candidate_count = _collect_candidates(finder, variable, min_role)
    core = _find_unsatisfiable_core(finder, candidate_count)
    for index in range(candidate_count):
        finder.is_in_gate[finder.candidates[index]] = core >> index & 1
    return core != 0


@inline_kernel
def _collect_candidates(finder: GateFinder, variable: int, min_role: int) -> int:
    clauses, variable_bits, candidate_count, variable_count = finder.clauses, finder.variable_bits, 0, 0
    for literal in range(2 * variable, 2 * variable + 2):
        for position in range(list_occurrences(clauses, literal)):
            clause = get_items(clauses.occurrences, literal)[position]
            finder.is_in_gate[clause] = False
            positive_mask, negative_mask, is_candidate = 0, 0, candidate_count < MAX_BITS
            for index in range(clauses.starts[clause], clauses.starts[clause + 1]):
                other = clauses.literals[index] >> 1
                if other == variable:
                    continue
                clauses.cost += 3
                if not is_candidate or finder.roles[other] < min_role:
                    is_candidate = False
                    break
                if not variable_bits[other] and variable_count < MAX_BITS:
                    variable_bits[other], finder.variables[variable_count] = 1 << variable_count, other
                    variable_count += 1
                is_candidate = variable_bits[other] != 0
                if clauses.literals[index] & 1:
                    negative_mask |= variable_bits[other]
                else:
                    positive_mask |= variable_bits[other]
            if is_candidate:
                finder.candidates[candidate_count] = clause
                finder.positive_masks[candidate_count] = positive_mask
                finder.negative_masks[candidate_count] = negative_mask
                candidate_count += 1
    for index in range(variable_count):
        variable_bits[finder.variables[index]] = 0
    return candidate_count


@inline_kernel
def _find_unsatisfiable_core(finder: GateFinder, candidate_count: int) -> int:
    """Return a mask of candidates that are unsatisfiable, or 0. The stack has the true and false variables."""
    stack, stack_size, core = finder.stack, 2, 0
    stack[0] = stack[1] = 0
    for index in range(MAX_BITS):
        finder.dependencies[index] = 0
    for _ in range(MAX_NODES):
        stack_size -= 2
        true_mask, false_mask, branch_bit = stack[stack_size], stack[stack_size + 1], 0
        has_changed, has_conflict = True, False
        while has_changed and not has_conflict:
            has_changed, branch_bit = False, 0
            finder.clauses.cost += candidate_count
            for index in range(candidate_count):
                positive_mask, negative_mask = finder.positive_masks[index], finder.negative_masks[index]
                if positive_mask & true_mask or negative_mask & false_mask:
                    continue
                open_mask = (positive_mask | negative_mask) & ~(true_mask | false_mask)
                if clear_lowest_bit(open_mask):
                    branch_bit = branch_bit or open_mask & -open_mask
                    continue
                reasons, assigned_mask = 1 << index, (positive_mask | negative_mask) & ~open_mask
                while assigned_mask:
                    reasons |= finder.dependencies[find_lowest_bit(assigned_mask)]
                    assigned_mask = clear_lowest_bit(assigned_mask)
                if not open_mask:
                    core, has_conflict = core | reasons, True
                    break
                finder.dependencies[find_lowest_bit(open_mask)], has_changed = reasons, True
                true_mask |= open_mask & positive_mask
                false_mask |= open_mask & negative_mask
        if not has_conflict:
            if not branch_bit:
                return 0
            finder.dependencies[find_lowest_bit(branch_bit)] = 0
            stack[stack_size], stack[stack_size + 1] = true_mask | branch_bit, false_mask
            stack[stack_size + 2], stack[stack_size + 3] = true_mask, false_mask | branch_bit
            stack_size += 4
        elif stack_size == 0:
            return core
    return 0
