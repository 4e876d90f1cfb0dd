"""Encode an MDD as clauses, layer by layer from the root.

A *state* is a literal that is true exactly when the assigned values lead to a given node.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from .clauses import TRUE, Clauses, ValueLiterals, check_clause_limit
from .mdd import FALSE_NODE, TRUE_NODE, Edges, Mdd

LITERALS_PER_EDGE = 6  # in the two clauses that link an edge to its states
MAX_VALUES_PER_STATE = 1.5  # on average; a sum has at least 2

type Transition = tuple[int, int, int]
"""(source state, value, target node)"""


def enforce_mdd(
    clauses: Clauses, mdd: Mdd, variables: Sequence[ValueLiterals], allows_paths: bool = True
) -> None:
    """Add clauses that enforce `mdd`. `variables` has the literals of each layer.

    If it `allows_paths`, a narrow MDD gets a clause for each path, which needs no states but propagates only forward.
    """
    if mdd.root == FALSE_NODE:
        clauses.add_clause()
    elif mdd.root == TRUE_NODE:
        return
    elif allows_paths and _has_few_paths(mdd):
        _enforce_paths(clauses, mdd, variables)
    else:
        states, is_exhaustive = {mdd.root: TRUE}, True
        for layer, value_literals in zip(mdd.layers, variables, strict=True):
            for node, state in states.items():
                clauses.restrict_values([state], value_literals, dict(layer[node]))
            transitions = _list_transitions(states, layer)
            undecided = [transition for transition in transitions if transition[2] != TRUE_NODE]
            is_exhaustive &= len(undecided) == len(transitions)
            states = encode_transitions(clauses, undecided, value_literals, is_exhaustive)
            if is_exhaustive:
                _add_supports(clauses, transitions, states, value_literals)


def reify_mdd(clauses: Clauses, mdd: Mdd, variables: Sequence[ValueLiterals]) -> int:
    """Return a literal that is true exactly when the constraint of `mdd` holds."""
    states = {} if mdd.root == FALSE_NODE else {mdd.root: TRUE}
    accepting_states = []
    for layer, value_literals in zip(mdd.layers, variables, strict=True):
        if TRUE_NODE in states:
            accepting_states.append(states.pop(TRUE_NODE))
        states = encode_transitions(
            clauses, _list_transitions(states, layer), value_literals, is_exhaustive=False
        )
    return clauses.define_or([*accepting_states, *states.values()])


def encode_transitions(
    clauses: Clauses,
    transitions: Iterable[Transition],
    value_literals: ValueLiterals,
    is_exhaustive: bool,
    is_exact: bool = True,
) -> dict[int, int]:
    """Return a state for each target of `transitions`.

    `is_exhaustive` states that every solution takes one of the transitions. Unless `is_exact`, a state may also be
    true when no transition to it is taken.
    """
    incoming_edges: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for source, value, target in transitions:
        incoming_edges[target][value].append(source)
    if is_exhaustive and len(incoming_edges) == 1:
        return dict.fromkeys(incoming_edges, TRUE)
    states: dict[int, int] = {}
    for target, sources_by_value in incoming_edges.items():
        if all(sources == [TRUE] for sources in sources_by_value.values()):
            states[target] = clauses.define_or([value_literals[value] for value in sources_by_value])
            continue
        is_complement = is_exhaustive and len(incoming_edges) == 2 and states
        state = states[target] = -next(iter(states.values())) if is_complement else clauses.create_variable()
        for value, sources in sources_by_value.items():
            for source in sources:
                clauses.add_clause(-source, -value_literals[value], state)
        if is_exact:
            clauses.restrict_values([state], value_literals, sources_by_value)
            clauses.add_clause(-state, *chain.from_iterable(sources_by_value.values()))
            if len(sources_by_value) > 1:
                for value, sources in sources_by_value.items():
                    clauses.add_clause(-state, -value_literals[value], *sources)
        check_clause_limit(len(clauses))
    return states


def _add_supports(
    clauses: Clauses,
    transitions: Iterable[Transition],
    states: Mapping[int, int],
    value_literals: ValueLiterals,
) -> None:
    """Add implied clauses that propagate from the next `states` back to the sources and values of `transitions`.

    Those of the values help only if few values lead to each state. With one, propagation is domain consistent.
    """
    targets_by_source, targets_by_value = defaultdict(list), defaultdict(dict)
    for source, value, target in transitions:
        targets_by_source[source].append(states[target])
        targets_by_value[value][states[target]] = None
    for source, targets in targets_by_source.items():
        clauses.add_clause(-source, *targets)
    if sum(map(len, targets_by_value.values())) <= MAX_VALUES_PER_STATE * len(states):
        for value, literal in value_literals.items():
            clauses.add_clause(-literal, *targets_by_value[value])


def _list_transitions(states: dict[int, int], layer: list[Edges]) -> list[Transition]:
    return [(state, value, child) for node, state in states.items() for value, child in layer[node]]


def _has_few_paths(mdd: Mdd) -> bool:
    """Return whether one clause for each path needs fewer literals than the encoding with states."""
    layers, path_counts = mdd.layers, Counter([mdd.root])
    literal_budget = LITERALS_PER_EDGE * sum(len(edges) for layer in layers for edges in layer)
    for depth, layer in enumerate(layers):
        next_path_counts: Counter[int] = Counter()
        for node, edges in enumerate(layer):
            forbidden_count = len(mdd.domains[depth]) - len(edges)
            literal_budget -= path_counts[node] * min(
                depth + len(edges), (depth + 1) * forbidden_count or depth
            )
            for _, child in edges:
                next_path_counts[child] += path_counts[node]
        if literal_budget < 0:
            return False
        path_counts = next_path_counts
    return True


def _enforce_paths(clauses: Clauses, mdd: Mdd, variables: Sequence[ValueLiterals]) -> None:
    paths: list[tuple[list[int], int]] = [([], mdd.root)]
    for layer, value_literals in zip(mdd.layers, variables, strict=True):
        for path_literals, node in paths:
            clauses.restrict_values(path_literals, value_literals, dict(layer[node]))
        paths = [
            ([*path_literals, value_literals[value]] if len(layer[node]) > 1 else path_literals, child)
            for path_literals, node in paths
            for value, child in layer[node]
            if child != TRUE_NODE
        ]
