"""Tours in a graph that has a truth value for each arc."""

from collections.abc import Sequence
from typing import Any

from ..domains import Domain
from ..errors import InputError
from .expression import Constraint, Constraints, Flattener, Integers, Operand
from .logic import And
from .permutations import Circuit
from .selection import Element, IfThenElse, Min
from .sums import sum_expressions


class Tours(Constraint):
    """The arcs that are taken make one cycle through all the nodes but those that take a loop.

    With `has_depot`, they make any number of cycles, which meet at the least node and nowhere else.
    """

    kind = "tours"
    tails: Integers
    heads: Integers
    taken: Constraints
    has_depot: bool = False
    __match_args__ = ("tails", "heads", "taken", "has_depot")

    def check_fields(self) -> None:
        if not len(self.tails) == len(self.heads) == len(self.taken):
            raise InputError("Tours needs one head and one truth value for each tail")

    def arcs(self) -> list[tuple[int, int]]:
        """Return the arcs, with the nodes reindexed from 0."""
        indexes = {node: index for index, node in enumerate(sorted({*self.tails, *self.heads}))}
        return [(indexes[tail], indexes[head]) for tail, head in zip(self.tails, self.heads, strict=True)]

    def _get_nodes(self) -> range:
        return range(len({*self.tails, *self.heads}))

    def evaluate(self, *arguments: Any) -> int:
        arcs = [arc for arc, is_taken in zip(self.arcs(), arguments[2], strict=True) if is_taken]
        once = list(self._get_nodes()[self.has_depot :])
        if any(sorted(arc[end] for arc in arcs if arc[end] >= self.has_depot) != once for end in (0, 1)):
            return False
        successors = dict(arcs)
        unvisited = {node for node in once if successors[node] != node}
        starts = [head for tail, head in arcs if tail == 0] if self.has_depot else sorted(unvisited)[:1]
        for current in starts:
            while current in unvisited:
                unvisited.remove(current)
                current = successors[current]
        return not unvisited

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        """Require distinct arcs, no loop at the depot, and an incoming and an outgoing arc for each node."""
        arcs = self.arcs()
        moves = [(tail, head) for tail, head in arcs if tail != head]
        is_simple = len(set(arcs)) == len(arcs) and not (self.has_depot and (0, 0) in arcs)
        ends = ({arc[end] for arc in moves} for end in (0, 1))
        return bool(arcs) and is_simple and all(len(nodes) == len(self._get_nodes()) for nodes in ends)

    def decompose(self, model: Flattener) -> Operand:
        nodes = self._get_nodes()
        leaving: list[list[tuple[int, Any]]] = [[] for _ in nodes]
        entering: list[list[Any]] = [[] for _ in nodes]
        for (tail, head), literal in zip(self.arcs(), map(model.linearize, self.taken), strict=True):
            leaving[tail].append((head, literal))
            entering[head].append(literal)
        once = [
            sum_expressions(literals) == 1
            for node in nodes[self.has_depot :]
            for literals in ([literal for _, literal in leaving[node]], entering[node])
        ]
        # Each is some node, even if several arcs leave.
        successors = [
            model.linearize(Min([sum_expressions(head * literal for head, literal in arcs), nodes[-1]]))
            for arcs in leaving[self.has_depot :]
        ]
        if self.has_depot:
            return And([*once, *_require_depot_reachability([0, *successors], model)])
        has_loops = any(tail == head for tail, head in self.arcs())
        return And([*once, Circuit(_insert_skipped_nodes(successors, model) if has_loops else successors)])


def _insert_skipped_nodes(successors: Sequence[Any], model: Flattener) -> list[Any]:
    """Insert the skipped nodes, in order, before the first node of the cycle in `successors`."""
    skipped = [successor == node for node, successor in enumerate(successors)]
    backwards = range(len(successors))[::-1]
    first = 0
    for node in backwards:
        first = model.linearize(IfThenElse(skipped[node], first, node))
    detour, spliced = first, []
    for node in backwards:
        spliced.append((node, detour))
        detour = model.linearize(IfThenElse(skipped[node], node, detour))
    return [
        IfThenElse(skipped[node], onward, IfThenElse(successors[node] == first, detour, successors[node]))
        for node, onward in reversed(spliced)
    ]


def _require_depot_reachability(successors: Sequence[Any], model: Flattener) -> list[Any]:
    """Require each node to reach the depot, by pointer doubling on `successors` with the depot as a fixed point."""
    customers, ahead = range(1, len(successors)), successors
    for _ in range(max(len(customers) - 1, 0).bit_length()):
        ahead = [0, *(model.linearize(Element(ahead, ahead[node])) for node in customers)]
    return [(ahead[node] == 0) | (successors[node] == node) for node in customers]
