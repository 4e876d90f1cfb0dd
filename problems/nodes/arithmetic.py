"""Products, absolute values and powers."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from ..domains import Bounds, Domain, build_interval_domain
from ..errors import InputError
from ..limits import MAX_POWER_BITS
from .expression import Expression, Flattener, Namer, Operand, Undefined
from .selection import Element, IfThenElse
from .sums import Sum, get_constant_value, sum_expressions


class Product(Expression):
    """`a * b`."""

    kind = "product"
    left: Expression
    right: Expression
    __match_args__ = ("left", "right")
    symbol, prefers_table = "*", True

    @staticmethod
    def multiply_operands(left: Expression, right: Expression) -> Expression:
        for factor, other in ((get_constant_value(right), left), (get_constant_value(left), right)):
            if factor is not None:
                return Sum.scale_expression(other, factor)
        return Product(left, right)

    def evaluate(self, *arguments: Any) -> int:
        return arguments[0] * arguments[1]

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        corners = [
            a * b for a, b in product(self.left.compute_bounds(domains), self.right.compute_bounds(domains))
        ]
        return min(corners), max(corners)

    def decompose(self, model: Flattener) -> Operand:
        """Decompose by long multiplication over the bits of the factor with the smaller range."""

        def get_range_size(factor: Expression) -> int:
            low, high = factor.compute_bounds(model.domains)
            return high - low

        small_factor, large_factor = sorted([self.left, self.right], key=get_range_size)
        low = small_factor.compute_bounds(model.domains)[0]
        bits = [model.create_auxiliary((0, 1)) for _ in range(get_range_size(small_factor).bit_length())]
        model.post(
            small_factor == low + sum_expressions(2**bit_index * bit for bit_index, bit in enumerate(bits))
        )
        return low * large_factor + sum_expressions(
            2**bit_index * IfThenElse(bit, large_factor, 0) for bit_index, bit in enumerate(bits)
        )


class Abs(Expression):
    """`abs(a)`."""

    kind = "abs"
    operand: Expression
    __match_args__ = ("operand",)

    def evaluate(self, *arguments: Any) -> int:
        return abs(arguments[0])

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        low, high = self.operand.compute_bounds(domains)
        return max(low, -high, 0), max(-low, high)

    def decompose(self, model: Flattener) -> Operand:
        operand = self.operand
        if len(operand.scope) > 1:
            return abs(model.to_variable(operand))  # over one variable, it may fit a table
        result = model.create_auxiliary(build_interval_domain(*self.compute_bounds(model.domains)))
        model.post(result == IfThenElse(operand >= 0, operand, -operand))
        return result

    def format_text(self, name: Namer) -> str:
        return f"abs({self.operand.format_text(name)})"


class Power(Expression):
    """`a ** b`. It is undefined for a negative exponent, and 0 ** 0 is 1."""

    kind = "power"
    base: Expression
    exponent: Expression
    __match_args__ = ("base", "exponent")
    symbol, prefers_table = "**", True

    def evaluate(self, *arguments: Any) -> int:
        base, exponent = arguments
        if exponent < 0:
            raise Undefined
        return base**exponent

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        (low, high), max_exponent = (
            self.base.compute_bounds(domains),
            max(self.exponent.compute_bounds(domains)[1], 0),
        )
        largest = max(-low, high, 1)
        if (largest - 1).bit_length() * max_exponent > MAX_POWER_BITS:
            raise InputError(f"has a power of over {MAX_POWER_BITS} bits: narrow its base or its exponent")
        is_never_negative = low >= 0 or (get_constant_value(self.exponent) or 1) % 2 == 0
        return 0 if is_never_negative else -(largest**max_exponent), largest**max_exponent

    def get_partial_field(self, domains: Sequence[Domain]) -> tuple[str, Domain]:
        return "exponent", build_interval_domain(0, self.exponent.compute_bounds(domains)[1])

    def decompose(self, model: Flattener) -> Operand:
        base, exponent = self.base, self.exponent
        (low, high), (min_exponent, max_exponent) = (
            base.compute_bounds(model.domains),
            exponent.compute_bounds(model.domains),
        )
        if max_exponent > 2 and -1 <= low <= high <= 1:  # only the parity matters
            exponent, min_exponent, max_exponent = IfThenElse(exponent == 0, 0, 2 - exponent % 2), 0, 2
        powers = [model.linearize(1)]
        for _ in range(max_exponent):
            powers.append(model.linearize(powers[-1] * base))
        return powers[max_exponent] if min_exponent == max_exponent else Element(powers, exponent)
