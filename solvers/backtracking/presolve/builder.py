"""Collect a model's variables and constraints, and decompose comparisons and logic into them.

Every variable that the builder adds is auxiliary, and functionally determined by the others.
"""

from collections.abc import Iterable, Sequence

from ....problems.domains import Domain, build_interval_domain, get_domain_runs, normalize_domain
from ..engine.layout import ModelConstraint
from ..propagators.all_different import AllDifferentConstraint
from ..propagators.binary_table import BinaryTable
from ..propagators.clause import Clause
from ..propagators.linear import LinearConstraint
from ..propagators.reified_equal import ReifiedEqual
from ..propagators.unary import UnaryConstraint
from .aliases import UnsatisfiableError, compute_preimage, filter_by_comparison
from .bitsets import MAX_BITSET_VALUES, can_shift, encode_mask, get_domain_mask, is_single_word, pack_bits
from .views import FALSE, TRUE, AffineView, LinearSum, Literal


class ModelBuilder:
    def __init__(self, domains: list[Domain], keeps_groups: bool) -> None:
        """Start a model. With `keeps_groups`, the sums in an all-different get no auxiliary variables."""
        self.domains, self.keeps_groups = domains, keeps_groups
        self.constraints: list[ModelConstraint] = []
        self.has_groups = False
        self._variables: dict[LinearSum, int] = {}
        self._reified_literals: dict[tuple[LinearSum, str], Literal] = {}

    def add_auxiliary(self, domain: Domain) -> int:
        self.domains.append(domain)
        return len(self.domains) - 1

    def to_view(self, linear_sum: LinearSum, allows_negation: bool = False) -> AffineView:
        """Return `linear_sum` as a view of one variable, which is added if necessary."""
        match linear_sum:
            case LinearSum(constant, [(variable, sign)], []) if sign == 1 or (sign == -1 and allows_negation):
                return AffineView(variable, constant, sign)
        key = linear_sum._replace(constant=0)
        if key not in self._variables:
            variable = self._variables[key] = self.add_auxiliary(self._compute_image(key))
            if key.terms or key.literals:
                self.post_comparison(
                    LinearSum.build(0, [(key, 1), (AffineView(variable).linear_sum, -1)]), "=="
                )
        return AffineView(self._variables[key], linear_sum.constant)

    def post_comparison(self, linear_sum: LinearSum, relation: str) -> None:
        """Post that `linear_sum` has `relation` to 0."""
        comparison = LinearConstraint(linear_sum, relation)
        match linear_sum:
            case LinearSum(constant, [(variable, factor)], []):
                self.restrict_domain(
                    variable, filter_by_comparison(self.domains[variable], factor, constant, relation)
                )
            case _ if len(linear_sum.scope) <= 1:
                self.post_clause([self.to_literal(linear_sum, relation)])
            case _ if relation == "!=" and not comparison.is_small_binary(self.domains):
                self.post_all_different([linear_sum, LinearSum()])
            case _:
                self.constraints.append(comparison)

    def restrict_domain(self, variable: int, values: Domain) -> None:
        if not values:
            raise UnsatisfiableError
        if len(values) < len(self.domains[variable]):
            self.constraints.append(UnaryConstraint(variable, values))

    def post_all_different(self, linear_sums: Sequence[LinearSum]) -> None:
        if len(set(linear_sums)) < len(linear_sums):
            raise UnsatisfiableError
        self.has_groups |= any(
            len(linear_sum.terms) > 1 and not linear_sum.literals for linear_sum in linear_sums
        )
        self.constraints.append(AllDifferentConstraint(tuple(map(self._to_member, linear_sums))))

    def post_clause(self, literals: Iterable[Literal]) -> None:
        """Post that at least one of `literals` is true."""
        merged: dict[int, Literal] = {}
        for literal in literals:
            if previous := merged.get(literal.variable):
                literal = Literal(
                    previous.variable,
                    previous.true_mask | literal.true_mask,
                    previous.false_mask & literal.false_mask,
                )
            if not literal.false_mask:
                return
            merged[literal.variable] = literal
        merged.pop(FALSE.variable, None)
        if not merged:
            raise UnsatisfiableError
        self.constraints.append(Clause(tuple(merged.values())))

    def reify_disjunction(self, result: Literal, literals: Sequence[Literal]) -> None:
        self.post_clause([~result, *literals])
        for literal in literals:
            self.post_clause([result, ~literal])

    def to_literal(self, linear_sum: LinearSum, relation: str) -> Literal:
        """Return a literal that is true if and only if `linear_sum` has `relation` to 0."""
        if (key := (linear_sum, relation)) not in self._reified_literals:
            if (literal := self._find_direct_literal(linear_sum, relation)) is None:
                self.reify_comparison(literal := self._add_boolean(), linear_sum, relation)
            self._reified_literals[key] = literal
        return self._reified_literals[key]

    def reify_comparison(self, result: Literal, linear_sum: LinearSum, relation: str) -> None:
        if relation == "!=":
            self.reify_comparison(~result, linear_sum, "==")
        elif result == TRUE:
            self.post_comparison(linear_sum, relation)
        elif result == FALSE:
            self.post_comparison(
                *((linear_sum.scale_by(-1, 1), "<=") if relation == "<=" else (linear_sum, "!="))
            )
        elif (direct_literal := self._find_direct_literal(linear_sum, relation)) is not None:
            self.reify_disjunction(result, [direct_literal])
        elif relation == "<=":
            for literal, side in ((result, linear_sum), (~result, linear_sum.scale_by(-1, 1))):
                big_m = side.compute_bounds(self.domains)[1]
                self.post_comparison(
                    LinearSum.build(-big_m, [(side, 1), (LinearSum(0, (), ((literal, big_m),)), 1)]), "<="
                )
        else:
            self._reify_equation(result, linear_sum)

    def reify_membership(self, result: Literal, view: AffineView, targets: Domain) -> None:
        values = compute_preimage(self.domains[view.variable], view.sign, view.offset, targets)
        self._reify_values(result, view.variable, values)

    def _reify_equation(self, result: Literal, linear_sum: LinearSum) -> None:
        match linear_sum:
            case LinearSum(constant, [(variable, factor)], []):
                self._reify_values(
                    result, variable, filter_by_comparison(self.domains[variable], factor, constant, "==")
                )
            case _ if not (
                less_equal := LinearConstraint(linear_sum, "<=").to_less_equal(self.domains)
            ).terms and (len(less_equal.literals) == 2):
                (first, first_weight), (second, second_weight) = less_equal.literals
                for first_value, second_value in ((0, 0), (0, 1), (1, 0), (1, 1)):
                    outcome = (
                        result
                        if first_weight * first_value + second_weight * second_value == less_equal.slack
                        else ~result
                    )
                    self.post_clause(
                        [~first if first_value else first, ~second if second_value else second, outcome]
                    )
            case LinearSum(constant, [(x, 1), (y, -1)] | [(y, -1), (x, 1)], []) if all(
                can_shift(self.domains[variable]) for variable in (x, y)
            ):
                self.constraints.append(ReifiedEqual(result, AffineView(x, constant), AffineView(y)))
            case _:
                self.reify_comparison(result, self.to_view(linear_sum).linear_sum, "==")

    def _reify_values(self, result: Literal, variable: int, values: Domain) -> None:
        domain = self.domains[variable]
        if result == TRUE:
            self.restrict_domain(variable, values)
        elif is_single_word(domain):
            self.reify_disjunction(
                result, [Literal.build(variable, encode_mask(values, domain), self.domains)]
            )
        elif len(domain) <= MAX_BITSET_VALUES and result != FALSE:
            inside = encode_mask(values, domain)
            forbidden = [(result.true_mask, get_domain_mask(domain) & ~inside), (result.false_mask, inside)]
            self.constraints.append(BinaryTable.from_forbidden_blocks((result.variable, variable), forbidden))
        else:
            runs = [self._add_boolean() for _ in get_domain_runs(values)]
            for run, (lower, upper) in zip(runs, get_domain_runs(values), strict=True):
                bound_views = AffineView(variable, lower, -1), AffineView(variable, -upper)
                self.reify_disjunction(
                    ~run, [~self.to_literal(bound_view.linear_sum, "<=") for bound_view in bound_views]
                )
            self.reify_disjunction(result, runs)

    def _find_direct_literal(self, linear_sum: LinearSum, relation: str) -> Literal | None:
        """Return the literal of the comparison, or None if it needs an auxiliary variable."""
        lower, upper = linear_sum.compute_bounds(self.domains)
        if lower > 0 or upper < 0 or lower == upper or (upper == 0 and relation == "<="):
            return TRUE if LinearConstraint(linear_sum, relation).is_satisfied_by(lower) else FALSE
        variable, *other_variables = linear_sum.scope
        if other_variables or not is_single_word(domain := self.domains[variable]):
            return None
        match linear_sum:
            case LinearSum(constant, [(_, factor)], []):
                mask = encode_mask(filter_by_comparison(domain, factor, constant, relation), domain)
            case LinearSum(constant, [], [(literal, weight)]):
                is_satisfied_by = LinearConstraint(linear_sum, relation).is_satisfied_by
                mask = literal.true_mask if is_satisfied_by(constant + weight) else 0
                if is_satisfied_by(constant):
                    mask |= literal.false_mask
            case _:
                mask = pack_bits(
                    LinearConstraint(linear_sum, relation).is_satisfied_by(
                        linear_sum.evaluate_grid([variable], self.domains)
                    )
                ) & get_domain_mask(domain)
        return Literal.build(variable, mask, self.domains)

    def _to_member(self, linear_sum: LinearSum) -> LinearSum:
        is_supported = not linear_sum.literals and (len(linear_sum.terms) <= 1 or self.keeps_groups)
        return linear_sum if is_supported else self.to_view(linear_sum).linear_sum

    def _add_boolean(self) -> Literal:
        return Literal(self.add_auxiliary((0, 1)), 0b10, 0b01)

    def _compute_image(self, linear_sum: LinearSum) -> Domain:
        match linear_sum:
            case LinearSum(0, [(variable, factor)], []) if (
                len(domain := self.domains[variable]) <= MAX_BITSET_VALUES
            ):
                return normalize_domain(factor * value for value in domain)
        return build_interval_domain(*linear_sum.compute_bounds(self.domains))
