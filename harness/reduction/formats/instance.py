"""The last resort of `reduce`: the solver gets crosscount's own model, as it does in `check`."""

from collections.abc import Iterator

from ....problems import InputError
from ..engine import Candidate
from ..job import ReductionJob
from ..reduction_input import ReductionInput
from ..worker_engine import WorkerEngine
from .instance_model import InstanceModel


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    spec = reduction_input.spec
    if spec.is_native or (case := reduction_input.find_case()) is None:  # `native` never reads an instance
        return
    handle = job.start_solver(spec)
    if (error := handle.load_error) is not None:
        raise InputError(f"cannot start {spec.label}: {error.detail}")
    yield Candidate(
        InstanceModel.from_instance(case.solver_instance),
        WorkerEngine(spec, handle.info.can_enumerate, reduction_input.seed),
    )
