"""Boolean connectives."""

from collections.abc import Iterable, Sequence
from typing import Any

from .expression import (
    Constraint,
    Constraints,
    DeferredChain,
    Expression,
    Flattener,
    Namer,
    Operand,
    reduce_to_fields,
    to_constraint,
)
from .sums import MAX_EAGER_OPERANDS, sum_expressions


class Not(Constraint):
    """`~a`."""

    kind = "not"
    operand: Constraint
    __match_args__ = ("operand",)

    def is_satisfied(self, values: Sequence[int]) -> bool:
        return not self.operand.is_satisfied(values)

    def split_constraint(self) -> Iterable[Constraint]:
        negation = self.operand.try_negate()
        return [self.operand == 0 if negation is None else negation]

    def try_negate(self) -> Constraint:
        return self.operand

    def format_text(self, name: Namer) -> str:
        return f"~{self.operand.format_operand(name)}"


class _Junction(Constraint):
    operands: Constraints
    __match_args__ = ("operands",)
    __reduce__ = reduce_to_fields

    @property
    def children(self) -> list[Expression]:
        return list(self.operands)

    @classmethod
    def join_operands(cls, left: Expression, right: Operand) -> Expression:
        def is_long(side: Any) -> bool:
            return isinstance(side, DeferredChain) or (
                isinstance(side, cls) and len(side.operands) > MAX_EAGER_OPERANDS
            )

        prefix, last = (right, left) if is_long(right) and not is_long(left) else (left, right)
        assert isinstance(prefix, Expression)
        return (
            DeferredChain(cls._merge_operands, prefix, to_constraint(last))
            if is_long(prefix)
            else cls._merge_operands([left, right])
        )

    @classmethod
    def _merge_operands(cls, sides: Iterable[Any]) -> Expression:
        return cls([side.operands if isinstance(side, cls) else side for side in map(to_constraint, sides)])


class And(_Junction):
    """`a & b`, or `And(items)`."""

    kind = "and"
    symbol = "&"

    def is_satisfied(self, values: Sequence[int]) -> bool:
        return all(operand.is_satisfied(values) for operand in self.operands)

    def split_constraint(self) -> Iterable[Constraint]:
        return self.operands

    def try_negate(self) -> Constraint:
        return Or(map(Not, self.operands))

    def decompose(self, model: Flattener) -> Operand:
        return sum_expressions(map(model.linearize, self.operands)) >= len(self.operands)


class Or(_Junction):
    """`a | b`, or `Or(items)`."""

    kind = "or"
    symbol = "|"

    def is_satisfied(self, values: Sequence[int]) -> bool:
        return any(operand.is_satisfied(values) for operand in self.operands)

    def split_constraint(self) -> Iterable[Constraint] | None:
        return self.operands if len(self.operands) == 1 else None

    def try_negate(self) -> Constraint:
        return And(map(Not, self.operands))

    def decompose(self, model: Flattener) -> Operand:
        return sum_expressions(map(model.linearize, self.operands)) >= 1


class Xor(_Junction):
    """`a ^ b`, or `Xor(items)`: an odd number of them are true."""

    kind = "xor"
    symbol = "^"

    def evaluate(self, *arguments: Any) -> int:
        return sum(arguments[0]) % 2

    def decompose(self, model: Flattener) -> Operand:
        parity = model.linearize(0)
        for operand in self.operands[:-1]:
            parity = model.linearize(parity != operand)
        return parity != sum_expressions(self.operands[-1:])


class Implies(Constraint):
    """`a.implies(b)`."""

    kind = "implies"
    condition: Constraint
    consequence: Constraint
    __match_args__ = ("condition", "consequence")

    def is_satisfied(self, values: Sequence[int]) -> bool:
        return not self.condition.is_satisfied(values) or self.consequence.is_satisfied(values)

    def split_constraint(self) -> Iterable[Constraint]:
        return [~self.condition | self.consequence]

    def decompose(self, model: Flattener) -> Operand:
        return ~self.condition | self.consequence
