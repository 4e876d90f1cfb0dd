"""Replace a connected group of existential variables by a circuit, if its projection has a small decision diagram.

The search cannot branch on an existential variable, so the group keeps all its neighbours in one component, with cache
keys that differ where the projections are equal. The circuit's gates are defined, and have neither drawback.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...jit.decorators import Array
from ..cnf import DEFINED, EXISTENTIAL, Cnf
from ..decomposition.forest import list_preorder
from ..decomposition.tree import decompose_formula
from .bdd import FALSE, TRUE, BddLimitError, BddManager

type Clause = list[int]

MAX_GROUP_VARIABLES = 400
"""With its neighbours. It also limits the depth of the recursion in a diagram."""
GROUP_COST, OPERATION_COST = 100_000, 40
GROUP_BUDGET_DIVISOR, FAILURE_BUDGET_DIVISOR = 16, 3
"""The fractions of the budget that one group may use, and that it is charged if that is not enough."""


class _Conjunct(NamedTuple):
    diagram: int
    existential_variables: set[int]


def quantify_existential_groups(cnf: Cnf, max_cost: int) -> Cnf:
    is_kept, new_clauses, roles, cost = np.ones(cnf.clause_count, bool), [], cnf.roles.tolist(), 0
    for clause_indices in _list_groups(cnf):
        if cost >= max_cost:
            break
        group, cost = cnf.reorder_clauses(clause_indices), cost + GROUP_COST
        variables = np.unique(group.literals >> 1)
        if len(variables) > MAX_GROUP_VARIABLES:
            continue
        variables = variables[_order_variables(group.reorder_variables(variables), max_cost)]
        manager = BddManager(max_cost // GROUP_BUDGET_DIVISOR // OPERATION_COST)
        try:
            diagram = _project_clauses(manager, group.reorder_variables(variables))
        except BddLimitError:
            cost += max_cost // FAILURE_BUDGET_DIVISOR
            continue
        cost += OPERATION_COST * manager.operation_count
        gates = {node: gate for gate, node in enumerate(manager.list_inner_nodes(diagram), len(roles))}
        if len(gates) <= group.clause_count:
            is_kept[clause_indices] = False
            new_clauses += _encode_diagram(manager, diagram, variables.tolist(), gates)
            roles += [DEFINED] * len(gates)
    cnf = cnf.select_clauses(is_kept)._replace(roles=np.array(roles, np.int8))
    return cnf.append_clauses(
        np.fromiter(chain(*new_clauses), np.int32), np.fromiter(map(len, new_clauses), np.int32)
    )


def _list_groups(cnf: Cnf) -> Iterator[Array]:
    """Yield the indices of the clauses that each connected group of existential variables occurs in."""
    is_existential = cnf.roles[cnf.literals >> 1] == EXISTENTIAL
    variables, clause_indices = cnf.literals[is_existential] >> 1, cnf.clause_indices[is_existential]
    if not len(variables):
        return
    # Each label moves to the least one that shares a clause with it, until all that share a clause are equal.
    labels, firsts = np.arange(cnf.variable_count), variables[np.searchsorted(clause_indices, clause_indices)]
    while (labels[variables] != labels[firsts]).any():
        ends = labels[variables], labels[firsts]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    order = np.argsort(labels[variables], kind="stable")
    for group in np.split(clause_indices[order], np.flatnonzero(np.diff(labels[variables][order])) + 1):
        yield np.unique(group)


def _order_variables(group: Cnf, max_cost: int) -> list[int]:
    """Return the variables along a tree decomposition, which keeps the diagrams narrow."""
    vertices = list_preorder(decompose_formula(group, max_cost, 0).list_children())
    return [vertex for vertex in vertices if vertex < group.variable_count]


def _project_clauses(manager: BddManager, group: Cnf) -> int:
    """Quantify the existential variables of `group` from the last, each in the conjunction of what depends on it."""
    existential_variables = set(np.flatnonzero(group.roles == EXISTENTIAL).tolist())
    buckets = defaultdict[int, list[_Conjunct]](list)
    for clause in np.split(group.literals, group.starts[1:-1]):
        variables = existential_variables.intersection((clause >> 1).tolist())
        buckets[max(variables)].append(_Conjunct(manager.build_clause(clause.tolist()), variables))
    diagram = TRUE
    for variable in sorted(existential_variables, reverse=True):
        diagrams, variable_sets = zip(*buckets[variable], strict=True)
        diagram = manager.quantify_variable(reduce(manager.conjoin, diagrams), variable)
        # The group is connected, so only its first variable leaves none.
        if variables := set[int]().union(*variable_sets) - {variable}:
            buckets[max(variables)].append(_Conjunct(diagram, variables))
    return diagram


def _encode_diagram(
    manager: BddManager, diagram: int, variables: list[int], gates: dict[int, int]
) -> list[Clause]:
    """Return clauses that define the variable gates[node] as the value of each inner node, and assert `diagram`."""
    if diagram in (FALSE, TRUE):
        return [[]] if diagram == FALSE else []
    clauses = [[2 * gates[diagram]]]
    for node, gate in gates.items():
        variable, *children = manager.nodes[node]
        for value, child in enumerate(children):
            other_branch = 2 * variables[variable] + value
            if child in (FALSE, TRUE):
                clauses.append([other_branch, 2 * gate + (child == FALSE)])
            else:
                clauses += ([other_branch, 2 * gate + sign, 2 * gates[child] + 1 - sign] for sign in (0, 1))
    return clauses
