"""The passes that shrink a model. `reduce` and `fuzz` differ only in the test that accepts a smaller one."""

import math
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from ...problems.domains import Domain, compute_intersection, normalize_domain
from .model import Assignment, ReducibleModel
from .subset_search import minimize_subset

MAX_ENUMERATED_DOMAIN_SIZE = 8
RARE_CONSTRAINT_COUNTS, MIN_COUNT_FOR_RARE_CONSTRAINTS = (2, 16), 200


class BudgetExhausted(Exception):
    """Raised by a test to end the passes. The last accepted model is the result."""


class Guidance(NamedTuple):
    """What the fault tells about the edits that are likely to retain it."""

    witness: Assignment = frozendict()
    other_solution: Assignment = frozendict()
    """Its values are retained beside those of `witness`."""
    focus: Collection[str] = ()
    """The variables that the fault is known to involve."""
    fixes_first: bool = False
    """The fault may be lost among the many solutions that fewer constraints allow."""


class ModelTest(Protocol):
    @property
    def model(self) -> ReducibleModel:
        """The last accepted model."""
        ...

    @property
    def guidance(self) -> Guidance: ...

    @property
    def slot_count(self) -> int:
        """How many models it tests at once."""
        ...

    def accept_first(
        self, models: Sequence[ReducibleModel], retained_witness: Assignment | None
    ) -> int | None:
        """Accept the first of `models` in which the fault remains, and return its index.

        Unless `retained_witness` is None, the models are well formed, and each has it if the last accepted one does.
        """
        ...


def reduce_model(test: ModelTest) -> None:
    """Run the passes in rounds, until one round leaves the model of `test` unchanged."""
    _keep_rare_constraints(test)
    # With all its variables fixed, one constraint often suffices, and a single binary search finds it.
    if test.guidance.fixes_first:
        _fix_variables(test, max_free_count=1)  # further ones are cheaper to find in a small model
    elif restrictions := _list_restrictions(test):
        test.accept_first([test.model.restrict_domains(dict(restrictions))], test.guidance.witness)
    previous_model = None
    while test.model is not previous_model:
        previous_model = test.model
        _remove_constraints(test)
        unfixed_model = test.model
        _fix_variables(test)
        if test.model is not unfixed_model:
            _remove_constraints(test)
        _remove_variables(test)
        _accept_greedily(test, lambda: test.model.iterate_simplifications(), lambda: None)
        for name in test.model.list_domains():
            _restrict_domain(test, name)


def _keep_rare_constraints(test: ModelTest) -> None:
    """Try a large model's few constraints with the rarest domains, which are often of a kind that is little tested.

    These runs are short, and can show a fault that fixed variables hide and that a solution limit would cut off.
    """
    model = test.model
    if len(scopes := model.list_scopes()) < MIN_COUNT_FOR_RARE_CONSTRAINTS:
        return
    bounds = {name: domain and (domain[0], domain[-1]) for name, domain in model.list_domains().items()}
    shapes = [frozenset(map(bounds.get, scope)) for scope in scopes]
    shape_counts = Counter(shapes)
    indices = sorted(range(len(scopes)), key=lambda index: shape_counts[shapes[index]])
    models = [_keep_constraints(model, indices[:count]) for count in RARE_CONSTRAINT_COUNTS]
    test.accept_first(models, test.guidance.witness)


def _remove_constraints(test: ModelTest) -> None:
    model = test.model

    def test_subsets(subsets: Sequence[Sequence[int]]) -> int | None:
        return test.accept_first(
            [_keep_constraints(model, subset) for subset in subsets], test.guidance.witness
        )

    minimize_subset(model.list_scopes(), test_subsets, test.slot_count, test.guidance.focus)


def _keep_constraints(model: ReducibleModel, indices: Sequence[int]) -> ReducibleModel:
    """Remove the other constraints, with the variables that become unconstrained and would multiply the solutions."""
    scopes = model.list_scopes()
    unconstrained = set().union(*scopes).difference(*(scopes[index] for index in indices))
    return model.keep_constraints(sorted(indices)).remove_variables(unconstrained)


def _list_restrictions(test: ModelTest) -> list[tuple[str, Domain]]:
    """Return each variable that has other values than those in the guiding solutions, with those."""
    witness, other_solution, _, _ = test.guidance
    restrictions = []
    for name, domain in test.model.list_domains().items():
        if domain is not None and name in witness and witness[name] in domain:
            values = compute_intersection(domain, {witness[name], other_solution.get(name, witness[name])})
            if domain[len(values) : len(values) + 1]:
                restrictions.append((name, values))
    return restrictions


def _fix_variables(test: ModelTest, max_free_count: float = math.inf) -> None:
    """Restrict variables to their values in the witness, until `max_free_count` are found that cannot be."""
    model, (witness, _, focus, _), restrictions = test.model, test.guidance, _list_restrictions(test)

    def build_model(free_indices: Sequence[int]) -> ReducibleModel:
        domains = dict(restrictions)
        for index in free_indices:
            del domains[restrictions[index][0]]
        return model.restrict_domains(domains)

    constraint_indices = _index_constraints(model)
    minimize_subset(
        [constraint_indices[name] for name, _ in restrictions],
        lambda subsets: test.accept_first(list(map(build_model, subsets)), witness),
        test.slot_count,
        {index for name in focus for index in constraint_indices[name]},
        expects_none=True,
        max_needed_count=max_free_count,
    )


def _remove_variables(test: ModelTest) -> None:
    model = test.model
    constraint_indices = _index_constraints(model)
    names = [
        name
        for name, domain in model.list_domains().items()
        if not constraint_indices[name] or (domain is not None and len(domain[:2]) == 1)
    ]
    constrained_names = [name for name, indices in constraint_indices.items() if indices]
    if constrained_names and set(names).issuperset(constrained_names):
        names.remove(constrained_names[0])  # constraints on constants alone would have no witness to show

    def test_subsets(subsets: Sequence[Sequence[int]]) -> int | None:
        models = [
            model.remove_variables(set(names) - {names[index] for index in subset}) for subset in subsets
        ]
        return test.accept_first(models, test.guidance.witness)

    minimize_subset(
        [constraint_indices[name] for name in names], test_subsets, test.slot_count, expects_none=True
    )


def _restrict_domain(test: ModelTest, name: str) -> None:
    def iterate_models() -> Iterator[ReducibleModel]:
        model, value = test.model, test.guidance.witness.get(name)
        for domain in _list_subdomains(model.list_domains().get(name) or (), value):
            yield model.restrict_domains({name: domain})

    def get_retained_witness() -> Assignment | None:
        witness, domain = test.guidance.witness, test.model.list_domains().get(name) or ()
        return witness if name in witness and witness[name] in domain else None

    _accept_greedily(test, iterate_models, get_retained_witness)


def _accept_greedily(
    test: ModelTest,
    iterate_models: Callable[[], Iterator[ReducibleModel]],
    get_witness: Callable[[], Assignment | None],
) -> None:
    """Test the models of `iterate_models`. After accepting one, continue at the same position of the new sequence."""
    position, models = 0, iterate_models()
    while batch := list(islice(models, test.slot_count)):
        previous_model = test.model
        index = test.accept_first(batch, get_witness())
        position += len(batch) if index is None else index + (test.model is previous_model)
        if index is not None:
            models = islice(iterate_models(), position, None)


def _list_subdomains(domain: Domain, value: int | None) -> list[Domain]:
    """Return proper subsets of `domain`, the smallest first. Each has `value`, if `domain` does."""
    domain = domain[: sys.maxsize]
    if (size := len(domain)) < 2:
        return []
    if value is not None and value in domain:
        position = bisect_left(domain, value)
        subdomains = [domain[max(position - 1, 0) : position + 2]]
    else:
        position = min(bisect_left(domain, 0), size - 1)
        value, subdomains = None, [domain[position : position + 1], domain[:1], domain[-1:]]
    subdomains += [domain[: size // 2], domain[size // 2 :]]
    if size <= MAX_ENUMERATED_DOMAIN_SIZE:
        subdomains += ((*domain[:index], *domain[index + 1 :]) for index in range(size))
    unique = dict.fromkeys(map(normalize_domain, subdomains))
    return [
        subdomain for subdomain in unique if len(subdomain) < size and (value is None or value in subdomain)
    ]


def _index_constraints(model: ReducibleModel) -> defaultdict[str, list[int]]:
    """Return the indices of the constraints on each variable."""
    constraint_indices = defaultdict(list)
    for index, scope in enumerate(model.list_scopes()):
        for name in scope:
            constraint_indices[name].append(index)
    return constraint_indices
