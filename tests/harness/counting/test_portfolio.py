"""Test which solvers a plain count starts, and how they share the time."""

import time
from collections import Counter

import pytest

from crosscount.harness import Note, Progress, count
from crosscount.harness.portfolio import time_sliced
from crosscount.harness.portfolio.members import PortfolioMember
from crosscount.harness.portfolio.slice_assignment import SliceAssigner, find_best_member
from crosscount.harness.portfolio.time_sliced import TimeSlicedPortfolio
from crosscount.problems import Instance, Or
from crosscount.problems.arrays import variables
from crosscount.solvers import selection
from crosscount.solvers.runtime.clock import clock
from crosscount.solvers.runtime.context import Cancelled, ResourceBudget
from crosscount.solvers.selection import (
    JoinCondition,
    is_competitor_affordable,
    select_competitors,
    select_default_solver,
)

X = variables(40)
CLAUSE = Instance("", 0, [(0, 1)] * 40, [Or(X)])
KNAPSACK = Instance("", 0, [(0, 1)] * 40, [sum(1000 * index * x for index, x in enumerate(X)) <= 99_999])


def test_cdcl_is_the_primary_solver_on_clauses_and_the_others_start_late():
    assert select_default_solver(CLAUSE) == "cdcl"
    assert min(select_competitors("cdcl", CLAUSE).values()).delay > 0
    assert select_default_solver(CLAUSE, {"sat/ganak"}) == "cdcl"
    assert select_default_solver(CLAUSE, {"sat"}) == "backtracking"


def test_cdcl_joins_other_models_late_if_the_encoding_is_small():
    assert select_competitors("backtracking", KNAPSACK)["cdcl"].delay > 0
    assert not is_competitor_affordable("cdcl", KNAPSACK)
    assert is_competitor_affordable("cdcl", Instance("", 0, [(0, 1)] * 40, [sum(X) <= 7]))


def test_cdcl_joins_a_boolean_model_sooner_unless_it_must_be_compiled(monkeypatch):
    integer_model = Instance("", 0, [range(3)] * 40, [sum(X) <= 7])
    monkeypatch.setattr(selection, "has_cached_kernels", lambda name: True)
    assert select_competitors("backtracking", KNAPSACK)["cdcl"].is_met(1, 2)
    assert not select_competitors("backtracking", integer_model)["cdcl"].is_met(1, 2)
    monkeypatch.setattr(selection, "has_cached_kernels", lambda name: False)
    conditions = select_competitors("backtracking", KNAPSACK)
    assert not conditions["cdcl"].is_met(10, 15)
    assert conditions["cdcl"].is_met(10, 60)


@pytest.mark.parametrize(
    ("compiled_solvers", "distances", "joins_at_once"),
    [((), [1], True), ((), [1, 20], False), (["backtracking"], [1], False), (["sweep"], [1, 20], True)],
)
def test_an_uncompiled_sweep_starts_first_only_on_a_narrow_model(
    monkeypatch, compiled_solvers, distances, joins_at_once
):
    monkeypatch.setattr(selection, "has_cached_kernels", compiled_solvers.__contains__)
    constraints = [X[index] != X[index - distance] for distance in distances for index in range(distance, 40)]
    condition = select_competitors("backtracking", Instance("", 0, [range(3)] * 40, constraints))["sweep"]
    assert condition.is_met(0, 0) == joins_at_once
    assert condition.is_met(1.5, 4.5)


def test_an_uncompiled_primary_that_starts_alone_does_not_start_sweep(monkeypatch):
    monkeypatch.setattr(selection, "has_cached_kernels", lambda name: False)
    primary = PortfolioMember(lambda _: None, is_primary=True)
    condition = JoinCondition(min_remaining_seconds=selection.UNCOMPILED_MIN_REMAINING_SECONDS)
    portfolio = TimeSlicedPortfolio(
        KNAPSACK, primary, {"sweep": condition}, ResourceBudget(), None, lambda _: None
    )
    with clock.pause_timing():
        assert portfolio.run_portfolio("backtracking", lambda: 7) == ("backtracking", 7)
    assert not condition.is_met(0, primary.remaining_seconds)


def simulate_slices(remaining_seconds, core_count, slice_count):
    """Return how many slices of 40 ms a member with a constant estimate, a late one and an engine get."""
    members = [
        PortfolioMember(lambda _: None, False, trial_weight, core_fraction)
        for trial_weight, core_fraction in [(0, 1), (1, 1), (1, 1 / core_count)]
    ]
    assigner, slices = SliceAssigner(), Counter()
    for _ in range(slice_count):
        members[0].handle_event(Progress("sweep", 1, 2, remaining_seconds))
        for member in assigner.select_members(members, find_best_member(members)):
            member.used_seconds += 0.04 * member.core_fraction
            slices[member] += 1
    return [slices[member] for member in members]


def test_late_members_cost_a_count_with_a_reliable_estimate_little():
    assert simulate_slices(0.1, 1, 10) == [10, 0, 0]
    early, late, engine = simulate_slices(20, 1, 500)
    assert early + late + engine == 500
    assert 15 < late <= 30
    assert 15 < engine <= 30


def test_a_late_member_with_a_high_weight_keeps_its_trial_after_an_early_estimate():
    leader, late = members = [PortfolioMember(lambda _: None, False, weight) for weight in (0, 1.25)]
    leader.handle_event(Progress("backtracking", 2, 300, 3))
    late.used_seconds, assigner = 0.45, SliceAssigner()
    assert sum(assigner.select_members(members, leader) == [late] for _ in range(10)) >= 8


def test_late_members_get_most_slices_of_a_long_count():
    early, late, engine = simulate_slices(10_000, 1, 100)
    assert early <= 11
    assert abs(late - engine) <= 1


def test_an_engine_leaves_the_other_cores_to_the_threads():
    early, late, engine = simulate_slices(10_000, 16, 100)
    assert early + late == 100
    assert engine > 85


def test_the_trial_weights_divide_the_time_while_there_is_no_estimate():
    members = [PortfolioMember(lambda _: None, weight == 0, weight) for weight in (0, 1.25, 0.3)]
    assigner = SliceAssigner()
    for _ in range(510):
        (member,) = assigner.select_members(members, find_best_member(members))
        member.used_seconds += 0.04
    assert [member.used_seconds for member in members] == pytest.approx([8, 10, 2.4], abs=0.3)


@pytest.mark.parametrize(("finished_steps", "expected_seconds"), [(15, 4), (27, 0.1)])
def test_a_repeated_low_estimate_is_credible_only_near_the_end(finished_steps, expected_seconds):
    member = PortfolioMember(lambda _: None, is_primary=False)
    member.handle_event(Progress("sweep", 10, 30, 0.1))
    member.used_seconds = 2
    member.handle_event(Progress("sweep", finished_steps, 30, 0.1))
    assert member.remaining_seconds == expected_seconds


def test_a_competitor_without_an_estimate_yields_to_the_primary():
    primary, competitor = members = [
        PortfolioMember(lambda _: None, is_primary) for is_primary in (True, False)
    ]
    primary.used_seconds, competitor.used_seconds = 0.3, 0.2
    assert find_best_member(members) is competitor
    primary.used_seconds, competitor.used_seconds = 1.5, 1
    assert find_best_member(members) is primary


@pytest.mark.integration
def test_an_engine_finishes_on_one_core(wait_until):
    primary = PortfolioMember(lambda _: None, is_primary=True)
    instance = Instance("", 0, [range(3)] * 2, [X[0] != X[1]])

    def wait_for_cancellation():
        primary.used_seconds = 100
        wait_until(lambda: primary.is_cancelled)
        raise Cancelled

    portfolio = TimeSlicedPortfolio(
        instance,
        primary,
        {"python-constraint": JoinCondition(trial_weight=1)},
        ResourceBudget(),
        None,
        lambda _: None,
    )
    assert portfolio.run_portfolio("backtracking", wait_for_cancellation) == ("python-constraint", 6)


def test_a_competitor_runs_while_the_primary_compiles(monkeypatch, wait_until):
    primary = PortfolioMember(lambda _: None, is_primary=True)

    def count_after_a_long_preparation(portfolio, name, member):
        member.used_seconds = 1
        wait_until(lambda: clock.is_paused)
        time.sleep(3 * time_sliced.TIME_SLICE)
        member._time_slice.wait()
        portfolio._record_count(name, 7)

    def compile_until_cancelled():
        with clock.pause_timing():
            wait_until(lambda: primary.is_cancelled)
        raise Cancelled

    monkeypatch.setattr(TimeSlicedPortfolio, "_run_competitor", count_after_a_long_preparation)
    portfolio = TimeSlicedPortfolio(
        KNAPSACK, primary, {"sweep": JoinCondition()}, ResourceBudget(), None, lambda _: None
    )
    assert portfolio.run_portfolio("backtracking", compile_until_cancelled) == ("sweep", 7)


@pytest.mark.integration
def test_a_stored_checkpoint_decides_the_primary_solver(tmp_path):
    checkpoint, events = tmp_path / "checkpoint", []
    instance = Instance("", 0, [(0, 1)] * 12, [Or(X[:12])])
    count(instance, "backtracking", checkpoint=checkpoint, jobs=1)
    assert count(instance, checkpoint=checkpoint, jobs=1, on_event=events.append) == 2**12 - 1
    assert any(isinstance(event, Note) and event.text.startswith("Resuming") for event in events)
