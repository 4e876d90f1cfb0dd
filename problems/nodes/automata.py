"""Sequences that an automaton or a decision diagram accepts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from ..domains import Domain, normalize_domain
from ..errors import InputError, collect_limited, format_truncated, require_integer
from ..limits import MAX_LISTED
from .expression import Constraint, Expressions, Flattener, Operand, Transitions
from .logic import Or
from .table import Table


class Regular(Constraint):
    """The items spell a word that leads from the start to an accepting state.

    A transition is (state, value, next state). States are numbers or names, and a value may lead to several.
    """

    kind = "regular"
    items: Expressions
    transitions: Transitions
    start: int
    accepting: Domain
    __match_args__ = ("items", "transitions", "start", "accepting")

    def __init__(
        self,
        items: Iterable[Operand],
        transitions: Iterable[Sequence[Any]],
        start: Any,
        accepting: Iterable[Any],
    ) -> None:
        arcs, accepting_states = (
            _validate_transitions(transitions),
            collect_limited(MAX_LISTED, accepting, "accepting states"),
        )
        states = dict.fromkeys([start, *(state for arc in arcs for state in arc[::2]), *accepting_states])
        is_numbered = all(type(state) is int for state in states)
        state_indexes: dict[Any, Any] = {
            state: state if is_numbered else index for index, state in enumerate(states)
        }
        numbered = {(state_indexes[source], value, state_indexes[target]) for source, value, target in arcs}
        super().__init__(
            items,
            tuple(sorted(numbered)),
            state_indexes[start],
            [state_indexes[state] for state in accepting_states],
        )

    @cached_property
    def _targets(self) -> dict[tuple[int, int], list[int]]:
        targets = defaultdict(list)
        for source, value, target in self.transitions:
            targets[source, value].append(target)
        return dict(targets)

    @property
    def node_size(self) -> int:
        return 3 * len(self.transitions) + 1

    def evaluate(self, *arguments: Any) -> int:
        states = {self.start}
        for value in arguments[0]:
            states = {target for state in states for target in self._targets.get((state, value), ())}
        return any(state in self.accepting for state in states)

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return bool(self.items and self.accepting) and 0 < len(self._targets) == len(self.transitions)

    def decompose(self, model: Flattener) -> Operand:
        """Create a reachability literal for each state after each item."""
        reached = {self.start: model.linearize(1)}
        for item in self.items:
            values: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
            for source, value, target in self.transitions:
                if source in reached:
                    values[target][source].append(value)
            reached = {
                target: model.linearize(
                    Or(reached[source] & item.is_in(labels) for source, labels in sources.items())
                )
                for target, sources in values.items()
            }
        return Or(literal for state, literal in reached.items() if state in self.accepting)

    def post_decomposition(self, model: Flattener) -> None:
        """Create one state variable after each item if the automaton is deterministic, which determines them."""
        if not self.is_standard(model.domains):
            super().post_decomposition(model)
            return
        state = model.to_variable(self.start)
        for item in self.items:
            sources = set(model.domains[state.variable])
            arcs = [arc for arc in self.transitions if arc[0] in sources]
            previous_state, state = (
                state,
                model.create_auxiliary(normalize_domain(target for _, _, target in arcs)),
            )
            model.post(Table([previous_state, item, state], arcs))
        model.post(state.is_in(self.accepting))


class MDD(Constraint):
    """The items spell a path through a decision diagram, from its root to its terminal.

    A transition is (node, value, next node). No transition leads to the root, and none from the terminal.
    """

    kind = "mdd"
    items: Expressions
    transitions: Transitions
    __match_args__ = ("items", "transitions")

    def __init__(self, items: Iterable[Operand], transitions: Iterable[Sequence[Any]]) -> None:
        arcs = _validate_transitions(transitions)
        roots, terminals = _find_roots_and_terminals(arcs)
        if len(roots) != 1 or len(terminals) != 1:
            raise InputError(f"an MDD needs one root and one terminal, not {len(roots)} and {len(terminals)}")
        automaton = Regular(items, arcs, roots.pop(), terminals)
        super().__init__(automaton.items, automaton.transitions)
        object.__setattr__(self, "_automaton", automaton)

    @property
    def node_size(self) -> int:
        return self._as_regular().node_size

    def evaluate(self, *arguments: Any) -> int:
        return self._as_regular().evaluate(*arguments)

    def decompose(self, model: Flattener) -> Operand:
        return self._as_regular()

    def _as_regular(self) -> Regular:
        return vars(self)["_automaton"]


def _find_roots_and_terminals(arcs: Sequence[Sequence[Any]]) -> tuple[set[Any], set[Any]]:
    sources, targets = {arc[0] for arc in arcs}, {arc[2] for arc in arcs}
    return sources - targets, targets - sources


def _validate_transitions(transitions: Iterable[Sequence[Any]]) -> list[tuple[Any, int, Any]]:
    arcs = []
    for arc in collect_limited(MAX_LISTED, transitions, "transitions"):
        match arc:
            case (Hashable() as source, value, Hashable() as target):
                arcs.append((source, require_integer(value, "a transition's value"), target))
            case _:
                raise InputError(f"a transition is (state, value, next state), not {format_truncated(arc)}")
    return arcs
