"""Search for a solution of a source model that no values of a target's free variables complete.

The query is the source, with the negation of what the target requires beyond it. A part with free variables is negated
for some of their values: all if they are few, and else those of their links. A solution is then only a candidate. The
caller looks for a completion, and the query excludes every solution that the same completion fits.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, product
from math import ceil, prod

from ...problems import And, Constraint, Instance, Or, Solution
from ...problems.nodes.expression import to_constraint
from ...solvers.runtime.clock import clock
from .alignment import Alignment
from .fragments import Fragment
from .neighbourhoods import find_seeded_solution
from .solver_portfolio import InconclusiveError, SolverPortfolio

MAX_EXPANDED_ASSIGNMENTS = 16
SPLIT_FACTOR = 16
MAX_CONSTRAINTS_TO_SPLIT_FIRST = 5000  # a larger model takes too long to load for each group
_FALSE = to_constraint(0)


@dataclass(eq=False)
class _Component:
    fragment: Fragment
    links: Mapping[int, int]
    violations: list[Constraint]
    """The negation of `fragment` for each assignment of its free variables so far."""
    is_exact: bool


class DifferenceQuery:
    def __init__(
        self,
        alignment: Alignment,
        conditions: Sequence[Constraint],
        components: Sequence[Fragment],
        indices: Mapping[int, int],
        assumptions: Sequence[Constraint] = (),
    ) -> None:
        """Ask for a solution that satisfies `assumptions`, and violates one of `conditions` or of `components`.

        `indices` maps the variables that the components use and do not declare to the embedding of `alignment`.
        """
        self._embedding, self._indices = alignment.embedding, dict(indices)
        self._assumptions = assumptions
        self._should_split = len(self._embedding.base.constraints) <= MAX_CONSTRAINTS_TO_SPLIT_FIRST
        self._components = [_Component(Fragment([], []), {}, [~item], True) for item in conditions]
        """Those that a solution may still violate."""
        for fragment in components:
            self._add_component(fragment, alignment.get_free_links(fragment))

    @property
    def is_exact(self) -> bool:
        """Whether no solution of the query has a completion."""
        return all(component.is_exact for component in self._components)

    def build_model(self) -> Instance:
        return self._build_model(self._components)

    def find_candidate(self, portfolio: SolverPortfolio, seed: Mapping[int, int]) -> Solution | None:
        """Return a solution of the query, or None if there is none. Raise InconclusiveError at a limit.

        A solution that has the counted values in `seed` is tried first.
        """
        if not self._components:
            return None
        candidate = find_seeded_solution(portfolio, self._embedding, self.build_model(), seed)
        if candidate is None and self._should_split:
            self._should_split = False
            candidate = self._search_in_groups(portfolio)
        if candidate is not None or not self._components:
            return candidate
        try:
            return portfolio.find_solution(self.build_model())
        except InconclusiveError:
            self._should_split = True
            raise

    def exclude_candidate(self, candidate: Solution, completion: Solution) -> None:
        """Exclude `candidate`, given the solution `completion` of the target that has the same counted values."""
        for component in self._components:
            if component.is_exact or not all(item.is_satisfied(candidate) for item in component.violations):
                continue
            constants = {
                variable: self._embedding.add_constant(completion[variable])
                for variable, _, _ in component.fragment.free_declarations
            }
            component.violations.append(self._build_violation(component.fragment, constants))
            if 0 < len(component.links) < len(constants):
                guesses = constants | dict(component.links)
                component.violations.append(self._build_violation(component.fragment, guesses))

    def _build_model(self, components: Sequence[_Component]) -> Instance:
        violation = Or(And(component.violations) for component in components)
        return self._embedding.build_model([*self._assumptions, violation])

    def _search_in_groups(self, portfolio: SolverPortfolio) -> Solution | None:
        """Give ever smaller groups of components a short run each, and drop those that no solution violates.

        A single violation propagates before the search starts, and a disjunction of them does not.
        """
        groups, deadline = deque(_split_group(self._components)), clock() + portfolio.timeout
        while groups and clock() < deadline:
            group = groups.popleft()
            try:
                candidate = portfolio.restrict_to_short_runs().find_solution(self._build_model(group))
            except InconclusiveError:
                groups += _split_group(group)
                continue
            if candidate is not None:
                return candidate
            refuted = set(group)
            self._components = [component for component in self._components if component not in refuted]
        return None

    def _add_component(self, fragment: Fragment, links: Mapping[int, int]) -> None:
        if not (conditions := self._embedding.embed_fragment(fragment, self._indices, links)):
            return
        free_domains = {variable: domain for variable, domain, _ in fragment.free_declarations}
        is_exact = not free_domains or _is_small_product(list(free_domains.values()))
        violations = [~And(conditions)]
        if is_exact and free_domains:
            add_constant = self._embedding.add_constant
            violations = [
                self._build_violation(
                    fragment, dict(zip(free_domains, map(add_constant, values), strict=True))
                )
                for values in product(*free_domains.values())
            ]
        if all(violation is not _FALSE for violation in violations):
            self._components.append(_Component(fragment, links, violations, is_exact))

    def _build_violation(self, fragment: Fragment, guesses: Mapping[int, int]) -> Constraint:
        conditions = self._embedding.embed_fragment(fragment, self._indices, guesses)
        return ~And(conditions) if conditions else _FALSE


def _split_group(components: Sequence[_Component]) -> list[Sequence[_Component]]:
    if len(components) < 2:
        return []
    return list(batched(components, ceil(len(components) / SPLIT_FACTOR), strict=False))


def _is_small_product(domains: Sequence[Sequence[int]]) -> bool:
    return prod(len(domain[: MAX_EXPANDED_ASSIGNMENTS + 1]) for domain in domains) <= MAX_EXPANDED_ASSIGNMENTS
