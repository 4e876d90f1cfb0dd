"""Detect intermittent failures, and choose how many rounds a command needs to reproduce one."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..budgets import MAX_REPRODUCTION
from ..results import Run, Status, Witness, WitnessKind
from .evidence import Decision

ROUND_COUNTS = (1000, 200)
MIN_ROUND_COUNT = 50


def mark_intermittent_failure(decision: Decision, runs: Sequence[Run]) -> Decision:
    """Mark the witness of `decision` as intermittent if the solver's `runs` on the case differ."""
    status, witness, _ = decision
    answered_count = sum(run.answer is not None for run in runs)
    if status is Status.CRASHED and witness is None and 0 < answered_count < len(runs):
        explanation = f"the solver answered in {answered_count} of {len(runs)} runs, then crashed"
        witness = Witness(WitnessKind.UNSTABLE, explanation)
    if witness is None or status is Status.WRONG_MODEL:
        return decision
    behaviours = {(run.answer, run.counterexample is None) for run in runs if run.answer is not None}
    if witness.kind is WitnessKind.UNSTABLE or len(behaviours) > 1:
        return decision._replace(witness=replace(witness, is_intermittent=True))
    return decision


def select_round_count(runs: Sequence[Run]) -> int:
    """Return the most rounds that fit the time budget. They all run only once the solver has been fixed."""
    seconds = min((run.seconds for run in runs if run.answer is not None), default=math.inf)
    return next((count for count in ROUND_COUNTS if count * seconds <= MAX_REPRODUCTION), MIN_ROUND_COUNT)
