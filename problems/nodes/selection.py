"""One number out of several: chosen by a condition, by an index, or by size."""

from collections.abc import Sequence
from typing import Any

from ..domains import Bounds, Domain, build_interval_domain, normalize_domain
from ..errors import InputError
from .comparison import post_half_reified
from .expression import Constraint, Expression, Expressions, Flattener, Namer, Operand, Undefined
from .logic import Or
from .sums import Linear, get_constant_value
from .table import Table


def _compute_hull(options: Sequence[Expression], domains: Sequence[Domain]) -> Bounds:
    bounds = [end for option in options for end in option.compute_bounds(domains)]
    return min(bounds, default=0), max(bounds, default=0)


class IfThenElse(Expression):
    """Only the branch that is taken has to be defined."""

    kind = "if-then-else"
    condition: Constraint
    then: Expression
    otherwise: Expression
    __match_args__ = ("condition", "then", "otherwise")

    def compute_value(self, values: Sequence[int]) -> int:
        return (self.then if self.condition.is_satisfied(values) else self.otherwise).compute_value(values)

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        return _compute_hull([self.then, self.otherwise], domains)

    def decompose(self, model: Flattener) -> Operand:
        literal = model.linearize(self.condition)
        if (step := get_constant_value(self.then - self.otherwise)) is not None:
            return self.otherwise + step * literal
        result = model.create_auxiliary(build_interval_domain(*self.compute_bounds(model.domains)))
        post_half_reified(literal, result == self.then, model)
        post_half_reified(1 - literal, result == self.otherwise, model)
        return result


class Element(Expression):
    """`Array(items)[index]`. It counts from 0, and a negative index is out of range."""

    kind = "element"
    items: Expressions
    index: Expression
    __match_args__ = ("items", "index")

    def compute_value(self, values: Sequence[int]) -> int:
        for item in self.items:
            if (
                type(item) is not Linear
            ):  # an undefined item makes the node undefined, even if it is not selected
                item.compute_value(values)
        if not 0 <= (index := self.index.compute_value(values)) < len(self.items):
            raise Undefined
        return self.items[index].compute_value(values)

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        low, high = self.index.compute_bounds(domains)
        return _compute_hull(self.items[max(low, 0) : max(high + 1, 0)], domains)

    def get_partial_field(self, domains: Sequence[Domain]) -> tuple[str, Domain]:
        return "index", build_interval_domain(0, len(self.items) - 1)

    def decompose(self, model: Flattener) -> Operand:
        index = model.to_variable(self.index)
        options = {position: self.items[position] for position in model.domains[index.variable]}
        constants = {
            position: value
            for position, item in options.items()
            if (value := get_constant_value(item)) is not None
        }
        if len(constants) == len(options):
            result = model.create_auxiliary(normalize_domain(constants.values()))
            model.post(Table([index, result], constants.items()))
            return result
        result = model.create_auxiliary(
            build_interval_domain(*_compute_hull(list(options.values()), model.domains))
        )
        for position, item in options.items():
            post_half_reified(model.linearize(index == position), result == item, model)
        return result

    def format_text(self, name: Namer) -> str:
        return f"[{', '.join(item.format_text(name) for item in self.items)}][{self.index.format_text(name)}]"


class _Extreme(Expression):
    items: Expressions
    __match_args__ = ("items",)

    def check_fields(self) -> None:
        if not self.items:
            raise InputError(f"{type(self).__name__} needs at least one item")

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        lows, highs = zip(*(item.compute_bounds(domains) for item in self.items), strict=True)
        return self.evaluate(lows), self.evaluate(highs)

    def decompose(self, model: Flattener) -> Operand:
        result, sign = (
            model.create_auxiliary(build_interval_domain(*self.compute_bounds(model.domains))),
            self.evaluate([1, -1]),
        )
        for item in self.items:
            model.post(sign * result >= sign * item)
        model.post(Or(sign * result <= sign * item for item in self.items))
        return result


class Min(_Extreme):
    kind = "min"

    def evaluate(self, *arguments: Any) -> int:
        return min(arguments[0])


class Max(_Extreme):
    kind = "max"

    def evaluate(self, *arguments: Any) -> int:
        return max(arguments[0])
