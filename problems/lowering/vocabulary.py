"""Which nodes a solver takes. In a *flat* model every constraint is one of them, over linear expressions.

- A constraint kind stands at the top of the model.
- A number arrives as `Define(variable, node)`, and so does a truth value that is `reified`.
- A child that is a truth value is `IsTrue(literal)`, where a literal is 0, 1, a variable or 1 minus a variable.
- No node is undefined anywhere in the domains, and each `is_standard`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, cast

from ..domains import Domain
from ..instance import Instance
from ..nodes import AllDifferent, Compare, Constraint, Expression, IsTrue, Linear, Table


class Vocabulary(NamedTuple):
    native: Collection[type[Expression]] = ()
    """Beyond AllDifferent, Compare and Table, which every solver takes."""
    reified: Collection[type[Constraint]] = ()
    suits: Callable[[Constraint, Sequence[Domain]], bool] | None = None
    """Whether it takes this one of its native constraints. By default it takes all."""

    def supports_constraint(self, constraint: Constraint, domains: Sequence[Domain]) -> bool:
        kind = type(constraint)
        is_taken = (kind in (Compare, AllDifferent, Table) or kind in self.native) and constraint.is_standard(
            domains
        )
        return is_taken and (self.suits is None or self.suits(constraint, domains))

    def supports_definition(self, node: Expression, domains: Sequence[Domain]) -> bool:
        kinds = self.reified if isinstance(node, Constraint) else self.native
        return type(node) in kinds and node.is_standard(domains)


BASIC = Vocabulary()


def has_only_basic_kinds(instance: Instance) -> bool:
    return all(map(is_basic, instance.constraints))


def is_basic(constraint: Constraint) -> bool:
    if type(constraint) is Compare:
        return type(constraint.expression) is Linear
    return BASIC.supports_constraint(constraint, ()) and all(
        type(child) is Linear for child in constraint.children
    )


def as_basic_constraint(constraint: Constraint) -> AllDifferent | Compare | Table:
    """Narrow the type of `constraint`, for a `match` over a lowered model that ends in `assert_never`."""
    return cast(AllDifferent | Compare | Table, constraint)


def as_linear(child: Expression) -> Linear:
    """Return `child`, of a lowered node, as a Linear. A literal is returned as its 0/1 expression."""
    child = child.expression if isinstance(child, IsTrue) else child
    assert isinstance(child, Linear), f"{child} has not been lowered"
    return child


def as_linears(children: Iterable[Expression]) -> list[Linear]:
    return list(map(as_linear, children))
