"""The formats that `reduce` edits. Each is imported when its turn comes, and defines this function:

    iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]

It yields what the solver's engine receives in that format, or nothing if the solver does not use the format. The
model has an objective only if the optimum is asked. The first candidate that shows a fault is reduced.
"""

from collections.abc import Iterator
from pkgutil import resolve_name

from ..engine import Candidate
from ..job import ReductionJob
from ..reduction_input import ReductionInput

FORMAT_MODULES = (
    "flatzinc",
    "cnf",
    "xcsp3",
    "cpsat_proto",
    "cpmpy_model",
    "python_constraint_problem",
    "translated",
    "instance",
)
"""In order of preference."""


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    for module in FORMAT_MODULES:
        yield from resolve_name(f"{__package__}.{module}:iterate_candidates")(reduction_input, job)
