"""Division and its remainder: towards zero, as in modelling languages, or rounding down, as in Python."""

from collections.abc import Sequence
from typing import Any

from ..domains import Bounds, Domain, build_interval_domain, compute_complement
from .expression import Expression, Flattener, Operand, Undefined
from .selection import IfThenElse


class _Division(Expression):
    dividend: Expression
    divisor: Expression
    __match_args__ = ("dividend", "divisor")
    prefers_table = True

    def evaluate(self, *arguments: Any) -> int:
        if arguments[1] == 0:
            raise Undefined
        return self.divide_values(*arguments)

    def divide_values(self, dividend: int, divisor: int) -> int:
        raise NotImplementedError

    def get_partial_field(self, domains: Sequence[Domain]) -> tuple[str, Domain]:
        return "divisor", compute_complement((0,), *self.divisor.compute_bounds(domains))

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        """Bound a quotient, whose extrema are at the operands' bounds or at a divisor of ±1."""
        low, high = self.divisor.compute_bounds(domains)
        divisors = [divisor for divisor in (low, -1, 1, high) if divisor and low <= divisor <= high]
        corners = [
            self.divide_values(end, divisor)
            for end in self.dividend.compute_bounds(domains)
            for divisor in divisors
        ]
        return min(corners, default=0), max(corners, default=0)

    def _build_rounding_literal(self, model: Flattener) -> Operand:
        """Return a literal for whether floor division and truncating division differ."""
        dividend, divisor = self.dividend, self.divisor
        if dividend.compute_bounds(model.domains)[0] >= 0 and divisor.compute_bounds(model.domains)[0] > 0:
            return model.linearize(0)
        return model.linearize((Remainder(dividend, divisor) != 0) & ((dividend < 0) ^ (divisor < 0)))


class Quotient(_Division):
    """Rounded towards zero: Quotient(-7, 2) is -3."""

    kind = "quotient"

    def divide_values(self, dividend: int, divisor: int) -> int:
        size = abs(dividend) // abs(divisor)
        return size if (dividend < 0) == (divisor < 0) else -size

    def decompose(self, model: Flattener) -> Operand:
        dividend, divisor = self.dividend, self.divisor
        result = model.create_auxiliary(build_interval_domain(*self.compute_bounds(model.domains)))
        remainder = model.create_auxiliary(
            build_interval_domain(*Remainder(dividend, divisor).compute_bounds(model.domains))
        )
        model.post(dividend == result * divisor + remainder)
        model.post(abs(remainder) < abs(divisor))
        model.post((dividend >= 0).implies(remainder >= 0) & (dividend <= 0).implies(remainder <= 0))
        return result


class Remainder(_Division):
    """With the sign of the dividend: Remainder(-7, 2) is -1."""

    kind = "remainder"

    def divide_values(self, dividend: int, divisor: int) -> int:
        return abs(dividend) % abs(divisor) * (-1 if dividend < 0 else 1)

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        (low, high), largest = (
            self.dividend.compute_bounds(domains),
            max(1, *map(abs, self.divisor.compute_bounds(domains))) - 1,
        )
        return max(min(low, 0), -largest), min(max(high, 0), largest)

    def decompose(self, model: Flattener) -> Operand:
        result = model.create_auxiliary(build_interval_domain(*self.compute_bounds(model.domains)))
        model.post(result == self.dividend - Quotient(self.dividend, self.divisor) * self.divisor)
        return result


class FloorDivide(_Division):
    """`a // b`: -7 // 2 is -4."""

    kind = "floor-divide"
    symbol = "//"

    def divide_values(self, dividend: int, divisor: int) -> int:
        return dividend // divisor

    def decompose(self, model: Flattener) -> Operand:
        return Quotient(self.dividend, self.divisor) - self._build_rounding_literal(model)


class Modulo(_Division):
    """`a % b`, with the sign of the divisor: -7 % 2 is 1."""

    kind = "modulo"
    symbol = "%"

    def divide_values(self, dividend: int, divisor: int) -> int:
        return dividend % divisor

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        low, high = self.divisor.compute_bounds(domains)
        return min(low + 1, 0), max(high - 1, 0)

    def decompose(self, model: Flattener) -> Operand:
        return Remainder(self.dividend, self.divisor) + IfThenElse(
            self._build_rounding_literal(model), self.divisor, 0
        )
