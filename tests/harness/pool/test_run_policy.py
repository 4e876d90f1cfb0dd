from types import SimpleNamespace

import pytest

from crosscount.harness.events import ignore_event
from crosscount.harness.limits import Limits
from crosscount.harness.pool.run_policy import run_solvers
from crosscount.harness.pool.solver_selection import PoolMode, PoolSpec
from crosscount.harness.questions import Question
from crosscount.harness.results import Run, SolverInfo, Status
from crosscount.harness.settings import Settings
from crosscount.problems import Instance

SMALL_MODEL = Instance("custom", 0, [range(3)] * 4)


class FakeHandle:
    def __init__(self, family, required_seconds, is_reference=False, count=7):
        self.info = SolverInfo(family, family, is_reference=is_reference)
        self.spec, self.is_enumerating = SimpleNamespace(is_native=family == "a"), not is_reference
        self.required_seconds, self.count, self.timeouts = required_seconds, count, []

    def resolve_family(self, instance):
        return self.info.family

    def should_skip(self, case):
        return False

    def run_case(self, case, timeout):
        return self.solve_case(case, timeout)

    def solve_case(self, case, timeout):
        self.timeouts.append(timeout)
        if self.required_seconds > timeout:
            return Run(Status.TIMEOUT)
        return Run(answer=self.count, seconds=self.required_seconds)


def run_portfolio(
    required_seconds, reference_seconds=(), instance=SMALL_MODEL, count=7, on_event=ignore_event
):
    """Return the timeouts and the statuses of the solvers, in the order of their first runs. The first is native."""
    handles = [FakeHandle(*item, count=count) for item in zip("abc", required_seconds, strict=True)]
    references = [FakeHandle(*item, True, count) for item in zip("xyz", reference_seconds, strict=False)]

    def start_counter(excluded, **_):
        return next((handle for handle in references if handle.info.family not in excluded), None)

    pool = SimpleNamespace(
        spec=PoolSpec([], PoolMode.DEFAULT_FOR_FILES),
        settings=Settings(Limits(60)),
        on_event=on_event,
        names=list("abc"),
        get_handles=lambda instance: handles,
        references=SimpleNamespace(start_counter=start_counter),
    )
    case = SimpleNamespace(
        label="m.cnf",
        instance=instance,
        solver_instance=instance,
        expected_count=None,
        question=Question.COUNT,
    )
    runs = run_solvers(pool, case, lambda _: None)
    return [handle.timeouts for handle in runs], " ".join(run.status for (run,) in runs.values())


@pytest.mark.parametrize(
    ("required_seconds", "timeouts", "statuses"),
    [
        ((1, 1, 99), [[2], [2], [2]], "unconfirmed unconfirmed skipped"),
        ((99, 5, 1), [[2, 10, 60], [2, 10], [2]], "skipped unconfirmed unconfirmed"),
        ((99, 99, 1), [[2, 10, 60], [2, 10, 60], [2]], "timeout timeout unconfirmed"),
        ((99, 1, 1), [[2, 60], [2], [2]], "skipped unconfirmed unconfirmed"),
    ],
)
def test_a_slow_default_solver_gets_a_longer_timeout_only_when_needed(required_seconds, timeouts, statuses):
    assert run_portfolio(required_seconds) == (timeouts, statuses)


def test_the_reference_solver_runs_first_in_later_rounds():
    timeouts, _ = run_portfolio((1, 99, 99), [5])
    assert timeouts == [[2], [2], [2], [2, 10]]


def test_every_reference_solver_gets_a_short_timeout_before_any_gets_a_longer_one():
    timeouts, _ = run_portfolio((1, 99, 99), [99, 1, 1])
    assert timeouts == [[2], [2], [2], [2], [2]]


def test_a_large_formula_starts_with_a_solver_that_does_not_enumerate():
    formula = Instance("custom", 0, [range(2)] * 40)
    assert run_portfolio((99, 99, 99), [1, 1], formula, count=2**40) == (
        [[2], [], [], [], [2]],
        "unconfirmed skipped skipped skipped unconfirmed",
    )


@pytest.mark.parametrize(
    ("first_seconds", "variable_count", "timeouts"),
    [(1, 40, [2, 10]), (6, 40, [2, 10, 30]), (20, 40, [2, 10, 60]), (1, 60_000, [10]), (1, 100_000, [12])],
)
def test_a_large_count_is_confirmed_in_a_time_proportionate_to_it(first_seconds, variable_count, timeouts):
    formula, notes = Instance("custom", 0, [range(2)] * variable_count), []
    all_timeouts, statuses = run_portfolio(
        (99, 99, 99), [first_seconds, 99, 99], formula, 2**40, notes.append
    )
    assert all_timeouts[-2:] == [timeouts, timeouts]
    assert statuses.endswith("timeout timeout")
    assert [f"had {timeouts[-1]} s to confirm" in note.text for note in notes] == (
        [] if 60 in timeouts else [True]
    )


@pytest.mark.parametrize(("reference_seconds", "timeouts"), [([1], []), ([99], [60])])
def test_an_enumeration_waits_for_a_timeout_that_it_can_meet(reference_seconds, timeouts):
    assert run_portfolio((1, 50, 99), reference_seconds, count=5 * 10**7)[0][1] == timeouts


def test_the_short_timeouts_grow_with_the_model():
    timeouts, _ = run_portfolio((1, 4, 99), instance=Instance("custom", 0, [range(3)] * 30_000))
    assert timeouts == [[5], [5], [5]]
