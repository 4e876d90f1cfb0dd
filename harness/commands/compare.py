"""`compare`: find regressions between two stored benchmarks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...problems import InputError
from ...problems.errors import FilePath
from ..benchmarking.benchmark import Benchmark
from ..benchmarking.calibration import fill_skipped_calibrations
from ..benchmarking.changes import REGRESSIONS, Change, Difference, compare_seeds
from ..benchmarking.matching import match_results
from ..benchmarking.primal_gaps import compute_target
from ..benchmarking.store import load_run
from ..limits import require_positive
from ..questions import Question
from ..results import Verdict, group_by_case

THRESHOLD = 1.2


@dataclass(frozen=True, repr=False)
class Comparison:
    verdict: Verdict
    differences: Sequence[Difference]
    changed_settings: Mapping[str, tuple[object, object]]
    threshold: float
    inconclusive_reason: str = ""
    """Why it is inconclusive, if it is."""

    def __repr__(self) -> str:
        change_counts = Counter(difference.change for difference in self.differences)
        changes = ", ".join(f"{count:,} {change}" for change, count in change_counts.most_common())
        return f"<Comparison {self.verdict}: {changes or 'no cases'}>"


def compare(
    old: FilePath | Benchmark, new: FilePath | Benchmark, *, threshold: float = THRESHOLD
) -> Comparison:
    """Compare `new` with `old`. A case is slower if the entire interval of its ratio lies above `threshold`."""
    if require_positive(threshold, "the threshold") < 1:
        raise InputError(f"the threshold is a ratio of at least 1, such as 1.2, not {threshold:g}")
    before, after = (run if isinstance(run, Benchmark) else load_run(run) for run in (old, new))
    before, after = (
        replace(run, results=list(fill_skipped_calibrations(run.results))) for run in (before, after)
    )
    old_cases, new_cases = group_by_case(before.results), group_by_case(after.results)
    timeouts = before.options["timeout"], after.options["timeout"]
    differences = []
    for old_seeds, new_seeds in match_results(before, after):
        target, is_model_changed = None, False
        if old_seeds and new_seeds:
            old_case, new_case = old_seeds[0].case, new_seeds[0].case
            is_model_changed = before.instances[old_case] != after.instances[new_case]
            if new_seeds[0].question is Question.OPTIMUM:
                target = compute_target(new_cases[new_case] + old_cases[old_case])
        difference = compare_seeds(old_seeds, new_seeds, target, timeouts, threshold)
        differences.append(replace(difference, is_model_changed=is_model_changed))
    differences.sort(key=lambda difference: (difference.solver, difference.n or 0, difference.case))
    settings = [
        {**_merge_environments(run), **{key: run.options[key] for key in ("jobs", "timeout")}}
        for run in (before, after)
    ]
    changed = {
        key: (value, settings[1].get(key))
        for key, value in settings[0].items()
        if value != settings[1].get(key)
    }
    if any(difference.change in REGRESSIONS for difference in differences):
        return Comparison(Verdict.DISAGREE, differences, changed, threshold)
    inconclusive_reason = _explain_inconclusive(before, after, differences)
    return Comparison(
        Verdict.INCONCLUSIVE if inconclusive_reason else Verdict.AGREE,
        differences,
        changed,
        threshold,
        inconclusive_reason,
    )


def _merge_environments(run: Benchmark) -> dict[str, str]:
    """Return the environment of `run`. On a cluster, each entry joins the values of all the machines."""
    machines = [run.environment, *run.machines.values()]
    keys = dict.fromkeys(key for machine in machines for key in machine)
    return {
        key: " and ".join(sorted({machine[key] for machine in machines if key in machine})) for key in keys
    }


def _explain_inconclusive(before: Benchmark, after: Benchmark, differences: Sequence[Difference]) -> str:
    if not any(difference.ratio or difference.quality for difference in differences):
        return "the runs have no timed case in common"
    if not after.is_complete:
        return "the new run is unfinished: resume it"
    if omitted := [skipped for skipped in after.omitted if skipped.case in before.instances]:
        return f"the new run left out {omitted[0].case}: {omitted[0].reason}"
    if any(difference.change is Change.UNCLEAR for difference in differences):
        return "the unclear cases depend on the machine's speed: measure both runs on one idle machine"
    old_names = {difference.solver for difference in differences if difference.old}
    new_names = {difference.solver for difference in differences if difference.new}
    if (removed := old_names - new_names) and (added := new_names - old_names):
        return f"if {min(added)} is {min(removed)} by another name, it was not compared"
    return ""
