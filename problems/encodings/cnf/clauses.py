"""A clause list over numbered Boolean variables, with the gates that define new variables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations

from ...domains import Domain
from ...lowering import TooLarge

MAX_CLAUSES = 20_000_000
TRUE = 1

type ValueLiterals = Mapping[int, int]
"""Maps each value of an integer expression to a literal. Exactly one of the literals is true."""


def check_clause_limit(clause_count: int) -> None:
    if clause_count > MAX_CLAUSES:
        raise TooLarge(
            f"the CNF encoding needs more than {MAX_CLAUSES:,} clauses (estimated: at least {clause_count:,})"
        )


def _are_distinct_variables(literals: Collection[int]) -> bool:
    """Return whether none of `literals` is a constant and no two share a variable."""
    return len({TRUE, *map(abs, literals)}) > len(literals)


class Clauses(list[list[int]]):
    """A list in which no clause is empty or repeats a variable, because some engines reject such clauses."""

    def __init__(self, max_pairwise_literals: int) -> None:
        super().__init__([[TRUE]])
        self.variable_count, self.max_pairwise_literals = TRUE, max_pairwise_literals

    def create_variable(self) -> int:
        self.variable_count += 1
        return self.variable_count

    def add_clause(self, *literals: int) -> None:
        if literals and _are_distinct_variables(literals):
            self.append(list(literals))
        elif _are_distinct_variables(
            distinct := [literal for literal in dict.fromkeys(literals) if literal != -TRUE]
        ):
            self.append(distinct or [-TRUE])

    def encode_domain(self, domain: Domain) -> ValueLiterals:
        if len(domain) == 1:
            return {domain[0]: TRUE}
        if len(domain) == 2:
            return {domain[1]: (literal := self.create_variable()), domain[0]: -literal}
        literals = {value: self.create_variable() for value in domain}
        self.add_exactly_one(list(literals.values()))
        return literals

    def encode_ordered_domain(self, domain: Domain) -> tuple[ValueLiterals, list[int]]:
        """Return the value literals of `domain`, and for each value a literal that states it as a lower bound."""
        literals = [self.create_variable() for _ in domain]
        prefix_ors = self._define_prefix_ors(literals[:-1])
        self.add_exactly_one([prefix_ors[-1], literals[-1]])
        return dict(zip(domain, literals, strict=True)), [TRUE, *(-prefix_or for prefix_or in prefix_ors)]

    def define_or(self, literals: Sequence[int]) -> int:
        """Return a literal that is equivalent to the disjunction of `literals`."""
        if len(literals) == 1:
            return literals[0]
        result = self.create_variable()
        self.add_clause(-result, *literals)
        for literal in literals:
            self.add_clause(result, -literal)
        return result

    def add_exactly_one(self, literals: Sequence[int]) -> None:
        self.add_clause(*self.add_at_most_one(literals))

    def add_at_most_one(self, literals: Sequence[int]) -> Sequence[int]:
        """Allow at most one of `literals`. Return a clause, not yet added, that requires at least one."""
        if len(literals) > self.max_pairwise_literals:
            literals = [self._define_prefix_ors(literals[:-1])[-1], literals[-1]]
        if _are_distinct_variables(literals):
            self.extend([[-first, -second] for first, second in combinations(literals, 2)])
        else:
            for first, second in combinations(literals, 2):
                self.add_clause(-first, -second)
        return literals

    def _define_prefix_ors(self, literals: Sequence[int]) -> list[int]:
        """Allow at most one of `literals`, and return the disjunction of each of their prefixes."""
        prefix_ors = [literals[0]]
        for literal in literals[1:]:
            self.add_clause(-prefix_ors[-1], -literal)
            prefix_ors.append(self.define_or([prefix_ors[-1], literal]))
        return prefix_ors

    def restrict_values(
        self, conditions: Iterable[int], value_literals: ValueLiterals, allowed: Collection[int]
    ) -> None:
        """Restrict `value_literals` to the `allowed` values whenever all the literals in `conditions` are true."""
        negated_conditions = [-condition for condition in conditions]
        forbidden_count = len(value_literals) - len(allowed)
        if (
            negated_conditions
            and forbidden_count > 1
            and forbidden_count * (len(negated_conditions) + 1) > len(allowed)
        ):
            self.add_clause(*negated_conditions, *(value_literals[value] for value in allowed))
        elif forbidden_count:
            for value, literal in value_literals.items():
                if value not in allowed:
                    self.add_clause(*negated_conditions, -literal)
