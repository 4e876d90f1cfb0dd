from functools import cache
from itertools import islice, product
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import AllDifferent, Compare, Instance, Regular, Table, variables
from crosscount.problems.encodings import cnf
from crosscount.problems.encodings.cnf import clauses, encoder, mdd_encoding
from crosscount.problems.lowering import TooLarge, lower_instance

Solver = pytest.importorskip("pysat.solvers").Solver


def encode_model(model):
    return cnf.Formula(lower_instance(model, cnf.VOCABULARY, cnf.CAPACITY))


def generate_sum_or_table(random):
    sizes = random.choice([[2], [1, 2, 2], [2, 3, 4]])
    domains = [sorted(random.sample(range(-1, 3), random.choice(sizes))) for _ in range(random.randint(2, 6))]
    elements, weights = variables(len(domains)), random.choice([[1], [1, -1], [1, 2, -3, 7]])
    rows = list(product(*domains))
    weighted_sum = sum(random.choice(weights) * element for element in elements)
    comparison = Compare(
        weighted_sum, random.choice(["==", "!=", "<=", ">="]), weighted_sum.compute_value(random.choice(rows))
    )
    table = Table(elements, random.sample(rows, random.randint(0, len(rows))), random.random() < 0.8)
    return Instance(
        "", 0, domains, [random.choice([comparison, comparison, table, comparison ^ (elements[0] == 1)])]
    )


def generate_short_inequality(random):
    domains = [
        sorted(random.sample(range(-4, 8), size)) for size in (random.randint(6, 8), random.randint(1, 7))
    ]
    x, y, a, b = variables(4)
    terms = [
        random.choice([1, -1, 2, -3]) * x,
        random.choice([0, 1, -1, 3]) * y,
        random.choice([0, 5, -20]) * (a | b),
    ]
    inequality = sum(terms) <= random.randint(-8, 8)
    return Instance("", 0, [*domains, (0, 1), (0, 1)], [random.choice([inequality, inequality ^ (a == 1)])])


def generate_automaton(random):
    elements = variables(random.randint(1, 6))
    transitions = [
        (state, value, random.randrange(4))
        for state in range(4)
        for value in range(3)
        if random.random() < 0.8
    ]
    items = [random.choice([element, element, 2 - element, element - elements[0]]) for element in elements]
    domains = [sorted(random.sample(range(3), random.choice([1, 2, 3, 3]))) for _ in elements]
    return Instance("", 0, domains, [Regular(items, transitions, 0, random.sample(range(4), 2))])


@cache
def generate_case(generator, seed):
    """Return a model and its number of complete solutions, by brute force."""
    model = generator(Random(seed))
    return model, sum(map(model.allows, product(*model.domains)))


@pytest.mark.integration
@pytest.mark.parametrize(
    "generator", [generate_model, generate_sum_or_table, generate_short_inequality, generate_automaton]
)
@pytest.mark.parametrize("forces_states", [False, True])
def test_one_cnf_model_per_complete_solution(generator, forces_states, monkeypatch):
    if forces_states:  # small models seldom reach these encodings otherwise
        monkeypatch.setattr(mdd_encoding, "LITERALS_PER_EDGE", 0)
        monkeypatch.setattr(encoder, "MAX_PAIRWISE_FOR_COUNTING", 2)
    for seed in range(250):
        model, expected = generate_case(generator, seed)
        formula = encode_model(model)
        assert all(0 < len(clause) == len(set(map(abs, clause))) for clause in formula.clauses)
        with Solver(
            name="minisat22", bootstrap_with=[*formula.clauses, [formula.variable_count + 1]]
        ) as engine:
            assert len(list(islice(engine.enum_models(), expected + 1))) == expected, model


def test_the_search_encoding_of_an_automaton_over_sums_accepts_only_its_words():
    x, y, z = variables(3)
    model = Instance(
        "", 0, [range(4)] * 3, [Regular([x + y, y + z], [(0, 2, 1), (0, 3, 1), (1, 3, 2), (1, 4, 2)], 0, [2])]
    )
    formula = cnf.Formula(lower_instance(model, cnf.VOCABULARY, cnf.CAPACITY), is_for_search=True)
    with Solver(name="minisat22", bootstrap_with=formula.clauses) as engine:
        for values in product(*model.domains):
            assumptions = [literals[value] for literals, value in zip(formula.literals, values, strict=True)]
            assert engine.solve(assumptions) == model.allows(values), values


def test_clauses_need_no_auxiliary_variables():
    a, b, c, d = variables(4)
    formula = encode_model(Instance("", 0, [range(2)] * 4, [a | ~b, a + b + c + d >= 1, c <= d]))
    assert [set(clause) for clause in formula.clauses] == [{1}, {2, -3}, {2, 3, 4, 5}, {-4, 5}]


def test_sum_with_large_weights_shares_nodes():
    elements = variables(60)
    weighted_sum = sum((10**12 + 2**index % 10**9) * element for index, element in enumerate(elements))
    assert (
        encode_model(Instance("", 0, [range(2)] * 60, [weighted_sum <= 30 * 10**12 + 10**11])).variable_count
        < 1100
    )


def test_long_sum_and_permutation_have_small_encodings():
    elements = variables(3000)
    assert encode_model(Instance("", 0, [range(2)] * 3000, [sum(elements) == 2])).variable_count < 13_000
    assert (
        len(encode_model(Instance("", 0, [range(30)] * 30, [AllDifferent(elements[:30])])).clauses)
        < 8 * 30**2
    )


def test_a_precedence_has_a_clause_for_each_value():
    start, end = variables(2)
    assert len(encode_model(Instance("", 0, [range(500)] * 2, [start + 7 <= end])).clauses) < 10 * 500


def test_an_automaton_propagates_from_both_ends():
    """A block of 12 in a row of 20 covers the middle 4."""
    transitions = [(0, 0, 0), *((state, 1, state + 1) for state in range(12)), (12, 0, 13), (13, 0, 13)]
    formula = encode_model(
        Instance("", 0, [range(2)] * 20, [Regular(variables(20), transitions, 0, [12, 13])])
    )
    with Solver(name="minisat22") as engine:
        selector = formula.variable_count + 1
        engine.append_formula([[-selector, *clause] for clause in formula.clauses])
        _, implied = engine.propagate([selector])
    assert [index for index, literals in enumerate(formula.literals) if literals[1] in implied] == [
        8,
        9,
        10,
        11,
    ]


def test_mdd_above_clause_limit_raises_too_large(monkeypatch):
    monkeypatch.setattr(clauses, "MAX_CLAUSES", 10_000)
    random = Random(0)
    weighted_sum = sum(random.randrange(10**12) * element for element in variables(60))
    with pytest.raises(TooLarge, match="more than 10,000"):
        encode_model(Instance("", 0, [range(2)] * 60, [weighted_sum == 15 * 10**12]))
