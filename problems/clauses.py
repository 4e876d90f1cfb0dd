"""Models of clauses: every variable is 0 or 1, and every constraint is a disjunction of literals."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from .instance import Instance
from .nodes import Constraint, Expression, IsTrue, Linear, Not, Or, Xor


class ClauseArray(Sequence[Constraint]):
    """The constraints of a model of clauses. It behaves as the tuple of their nodes, which it builds on first use.

    A pickle has the nodes only if they are built, as a source location finds its node by identity.
    """

    def __init__(self, literals: array[int]) -> None:
        """Wrap the DIMACS `literals`, in which variable 0 is 1, and a 0 ends each clause."""
        self.literals, self._clause_count = literals, literals.count(0)

    @property
    def nodes(self) -> tuple[Constraint, ...]:
        # Unlike `cached_property`, `setdefault` gives concurrent threads the same nodes.
        return vars(self).get("_nodes") or vars(self).setdefault("_nodes", build_clause_nodes(self.literals))

    def __len__(self) -> int:
        return self._clause_count

    def __getitem__(self, index: Any) -> Any:
        return self.nodes[index]

    def __iter__(self) -> Iterator[Constraint]:
        return iter(self.nodes)

    def __add__(self, other: Any) -> tuple[Constraint, ...]:
        return self.nodes + other

    def __radd__(self, other: Any) -> tuple[Constraint, ...]:
        return other + self.nodes

    def __eq__(self, other: object) -> bool:
        return self.nodes == other

    def __hash__(self) -> int:
        return hash(self.nodes)

    def __repr__(self) -> str:
        return repr(self.nodes)


def split_clauses(literals: array[int]) -> Iterator[array[int]]:
    """Yield each clause of `literals`, without its closing 0."""
    start = 0
    while start < len(literals):
        end = literals.index(0, start)
        yield literals[start:end]
        start = end + 1


def build_clause_nodes(literals: array[int], xor_indices: Collection[int] = ()) -> tuple[Constraint, ...]:
    """Return a node for each clause of `literals`: an Xor at `xor_indices`, and otherwise an Or."""
    operands = {}
    for variable in set(map(abs, literals)) - {0}:
        expression = Linear.create_unvalidated(((variable - 1, 1),))
        operands[variable], operands[-variable] = IsTrue(expression), IsTrue(1 - expression)
    return tuple(
        (Xor if index in xor_indices else Or)([operands[literal] for literal in clause])
        for index, clause in enumerate(split_clauses(literals))
    )


def extract_literals(instance: Instance) -> array[int]:
    """Return the clauses of `instance`, a model of clauses, and of its fixed variables, as in `ClauseArray`."""
    literals = array("i")
    if isinstance(instance.constraints, ClauseArray):
        literals.extend(instance.constraints.literals)
    else:
        for constraint in instance.constraints:
            literals.extend([*_list_literals(constraint), 0])
    for variable, domain in enumerate(instance.domains, 1):
        if len(domain) < 2:
            literals.extend([*(variable if value else -variable for value in domain), 0])
    return literals


def has_only_clauses(instance: Instance) -> bool:
    """Return whether `instance` is a model of clauses, whatever its objective."""
    if any(domain and (domain[0] < 0 or domain[-1] > 1) for domain in instance.domains):
        return False
    if isinstance(instance.constraints, ClauseArray):
        return True
    return all(all(_list_literals(constraint)) for constraint in instance.constraints)


def _list_literals(constraint: Expression) -> list[int]:
    return list(map(_convert_literal, constraint.operands if type(constraint) is Or else [constraint]))


def _convert_literal(node: Expression) -> int:
    """Return `node` as a DIMACS literal, in which variable 0 is 1, or return 0 if it is no literal."""
    if type(node) is Not:
        return -_convert_literal(*node.children)
    if type(node) is IsTrue and type(linear := node.expression) is Linear and len(linear.terms) == 1:
        ((variable, coefficient),) = linear.terms
        if (coefficient, linear.constant) in ((1, 0), (-1, 1)):
            return coefficient * (variable + 1)
    return 0
