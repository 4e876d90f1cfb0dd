"""The status rules, as tables of evidence. No solver runs here."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from crosscount.harness.cases.case import ExpectedAnswer, create_case, create_sized_case
from crosscount.harness.questions import Existence, Question
from crosscount.harness.results import Run, Status, Witness, WitnessKind
from crosscount.harness.verification.count_status import decide_count_status
from crosscount.harness.verification.evidence import CountEvidence, SearchEvidence
from crosscount.harness.verification.model_validation import ModelValidation
from crosscount.harness.verification.search_status import decide_search_status
from crosscount.problems import Instance, Problem, find_problem, minimize, variables


class Ascending(Problem):
    """Its model wrongly allows equal values."""

    def domains(self, n):
        return [range(n)] * 2

    def constraints(self, n, x):
        return [x[0] <= x[1]]

    def is_solution(self, n, solution):
        return solution[0] < solution[1]


def add_expected_answer(case, answer):
    return replace(case, user_answer=ExpectedAnswer(answer, "answers.csv, line 1"))


x, y = variables(2)
PUBLISHED = create_sized_case(find_problem("queens"), 6)
MODEL_FILE = create_case(Instance("", 0, [range(3)] * 2, [x < y], objective=minimize(y)))
EXPECTS_5 = add_expected_answer(MODEL_FILE, 5)
USER_PROBLEM = create_sized_case(Ascending(), 3)
USER_PROBLEM_EXPECTS_3 = add_expected_answer(USER_PROBLEM, 3)
PROOF = Witness(WitnessKind.MISCOUNT, "proof")
WRONG_MODEL = ModelValidation(PROOF, model_count=6, checker_count=3)


def create_missing_proof(*solution):
    return Witness(WitnessKind.MISSING, "missing", solution)


# The first letter of a solver's name is its family. A run is a count, or the status of a run without one.
COUNT_TABLE = {
    "a published count confirms and refutes": (PUBLISHED, {"a": 4, "b": 5}, {}, "ok wrong"),
    "a majority loses to a published count": (PUBLISHED, {"a": 5, "b": 5}, {}, "wrong wrong"),
    "a proof refutes a right count": (PUBLISHED, {"a": 4}, {"proofs": {"a": PROOF}}, "wrong"),
    "a run without a count keeps its status": (PUBLISHED, {"a": Status.TIMEOUT}, {}, "timeout"),
    "a proof refutes an unfinished run": (
        PUBLISHED,
        {"a": Status.TIMEOUT},
        {"proofs": {"a": PROOF}},
        "wrong",
    ),
    "two families confirm": (MODEL_FILE, {"a": 3, "b": 3}, {}, "ok ok"),
    "one family does not": (MODEL_FILE, {"a": 3, "a2": 3}, {}, "unconfirmed unconfirmed"),
    "a majority proves nothing": (MODEL_FILE, {"a": 3, "b": 3, "c": 4}, {}, "disputed disputed disputed"),
    "a proof ends a dispute": (MODEL_FILE, {"a": 3, "b": 3, "c": 4}, {"proofs": {"c": PROOF}}, "ok ok wrong"),
    "a refuted solver confirms nothing": (
        MODEL_FILE,
        {"a": 3, "b": 3},
        {"proofs": {"b": PROOF}},
        "unconfirmed wrong",
    ),
    "a negative count": (MODEL_FILE, {"a": -1}, {}, "wrong"),
    "a disputed restriction": (MODEL_FILE, {"a": 3}, {"disputed_restrictions": {"a": PROOF}}, "disputed"),
    "agreed restrictions do not confirm": (
        MODEL_FILE,
        {"a": 3},
        {"agreed_restrictions": {"a": ("b", [1])}},
        "unconfirmed",
    ),
    "one family against --expect": (EXPECTS_5, {"a": 3}, {}, "disputed"),
    "--expect with a second family": (EXPECTS_5, {"a": 3, "b": 5}, {}, "wrong ok"),
    "two families against --expect": (
        EXPECTS_5,
        {"a": 3, "b": 3},
        {"model": ModelValidation(PROOF, 3)},
        "wrong-model wrong-model",
    ),
    "a wrong --expect excuses no solver": (
        EXPECTS_5,
        {"a": 3, "b": 3, "c": 5},
        {"model": ModelValidation(PROOF, 3), "proofs": {"c": PROOF}},
        "wrong-model wrong-model wrong",
    ),
    "a size-only solver can be right about a wrong model": (
        USER_PROBLEM,
        {"a": 6, "b": 3, "c": 4},
        {"model": WRONG_MODEL, "size_only": {"b", "c"}},
        "wrong-model ok wrong",
    ),
    "nothing is known but that the model is wrong": (
        USER_PROBLEM,
        {"a": 6, "b": 3},
        {"model": ModelValidation(PROOF), "size_only": {"b"}},
        "wrong-model unconfirmed",
    ),
    "a proof that rests on a wrong model": (
        USER_PROBLEM,
        {"a": 3},
        {"model": WRONG_MODEL, "proofs": {"a": create_missing_proof(1, 1)}},
        "ok",
    ),
    "a proof on which the checker agrees": (
        USER_PROBLEM,
        {"a": 3},
        {"model": WRONG_MODEL, "proofs": {"a": create_missing_proof(0, 1)}},
        "wrong",
    ),
    "a self-contradiction needs no model": (
        USER_PROBLEM,
        {"a": 6},
        {"model": WRONG_MODEL, "proofs": {"a": PROOF}, "self_contradicting": {"a"}},
        "wrong",
    ),
    "the solver or the model": (USER_PROBLEM_EXPECTS_3, {"a": 6}, {}, "disputed"),
    "the model has the known count": (
        USER_PROBLEM_EXPECTS_3,
        {"a": 6},
        {"model": ModelValidation(None, 3)},
        "wrong",
    ),
    "a size-only solver against the known count": (
        USER_PROBLEM_EXPECTS_3,
        {"a": 6},
        {"size_only": {"a"}},
        "wrong",
    ),
}


@pytest.mark.parametrize(("case", "answers", "fields", "expected"), COUNT_TABLE.values(), ids=COUNT_TABLE)
def test_count_statuses(case, answers, fields, expected):
    runs = {
        name: Run(answer) if isinstance(answer, Status) else Run(answer=answer)
        for name, answer in answers.items()
    }
    evidence = CountEvidence(case, runs, {name: name[0] for name in runs}, **fields)
    assert " ".join(decide_count_status(evidence, name).status for name in runs) == expected


EXISTS, OPTIMUM = (replace(MODEL_FILE, question=question) for question in (Question.EXISTS, Question.OPTIMUM))
SATISFIABLE = Run(answer=Existence.SATISFIABLE, solution=(0, 1))
UNSATISFIABLE = Run(answer=Existence.UNSATISFIABLE)
OPTIMAL, SUBOPTIMAL = Run(answer=1, solution=(0, 1)), Run(answer=2, solution=(0, 2))

SEARCH_TABLE = {
    "a valid solution confirms itself": (EXISTS, {"a": SATISFIABLE}, "ok"),
    "an invalid solution": (
        EXISTS,
        {"a": replace(SATISFIABLE, solution=None, counterexample=PROOF)},
        "wrong",
    ),
    "one family claims unsatisfiable": (
        EXISTS,
        {"a": UNSATISFIABLE, "a2": UNSATISFIABLE},
        "unconfirmed unconfirmed",
    ),
    "two families claim unsatisfiable": (EXISTS, {"a": UNSATISFIABLE, "b": UNSATISFIABLE}, "ok ok"),
    "a solution beats a majority": (
        EXISTS,
        {"a": UNSATISFIABLE, "b": UNSATISFIABLE, "c": SATISFIABLE},
        "wrong wrong ok",
    ),
    "two families find the optimum": (OPTIMUM, {"a": OPTIMAL, "b": OPTIMAL}, "ok ok"),
    "an unfinished run refutes": (
        OPTIMUM,
        {"a": SUBOPTIMAL, "b": Run(Status.TIMEOUT, solution=(0, 1))},
        "wrong timeout",
    ),
    "--expect confirms": (add_expected_answer(OPTIMUM, 1), {"a": OPTIMAL}, "ok"),
    "a solution refutes --expect": (add_expected_answer(OPTIMUM, 2), {"a": OPTIMAL}, "wrong-model"),
    "one family against --expect": (add_expected_answer(OPTIMUM, 0), {"a": OPTIMAL}, "disputed"),
    "two families against --expect": (
        add_expected_answer(OPTIMUM, 0),
        {"a": OPTIMAL, "b": OPTIMAL},
        "wrong-model wrong-model",
    ),
}


@pytest.mark.parametrize(("case", "runs", "expected"), SEARCH_TABLE.values(), ids=SEARCH_TABLE)
def test_search_statuses(case, runs, expected):
    evidence = SearchEvidence(
        case, {name: [run] for name, run in runs.items()}, {name: name[0] for name in runs}
    )
    assert " ".join(decide_search_status(evidence, name).status for name in runs) == expected


def test_the_statuses_of_many_seeds_select_the_best_solution_once(monkeypatch):
    select_best_solution = Mock(return_value=OPTIMAL.solution)
    monkeypatch.setattr("crosscount.harness.verification.evidence.select_best_solution", select_best_solution)
    keys = [f"{family}{seed}" for family in "ab" for seed in range(10)]
    evidence = SearchEvidence(OPTIMUM, {key: [OPTIMAL] for key in keys}, {key: key[0] for key in keys})
    assert {decide_search_status(evidence, key).status for key in keys} == {Status.OK}
    select_best_solution.assert_called_once()
