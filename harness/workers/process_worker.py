"""A solver in a supervised process, which stays warm between runs and is replaced after it is killed."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace

from ...problems import InputError
from ...solvers.runtime.clock import clock
from ...solvers.specs import SolverSpec
from ..events import Listener, ignore_event
from ..isolation.errors import ProcessKilled, ProgramExited, RunError
from ..isolation.resource_usage import MIN_POLLED_SECONDS, CalibrationTimer
from ..isolation.supervised_process import Reply, SupervisedProcess, get_search_path
from ..limits import Limits
from ..results import Run, SolverInfo, Status
from ..system_resources import count_oom_kills
from .solver_service import LOCAL, SolverService
from .worker import EventCollector

MESSAGE_LATENCY = 0.1  # seconds added to a timeout; the time that the run itself measures decides
PROGRAM_DEPTH = 3  # below the supervisor: the service, the launcher, the program


class ProcessWorker:
    location = LOCAL

    def __init__(
        self,
        spec: SolverSpec,
        limits: Limits,
        jobs: int = 1,
        on_event: Listener = ignore_event,
        service: type[SolverService] = SolverService,
    ) -> None:
        self.spec, self.limits, self.jobs, self._service = spec, limits, jobs, service
        self.startup_seconds: float | None = None
        self._events = EventCollector(on_event)
        self._temporary_directory = tempfile.mkdtemp(prefix="crosscount-")
        self._process: SupervisedProcess[SolverService] | None = None
        self._info: SolverInfo | None = None
        self._is_warm = self._was_replaced = self._is_cancelled = False
        self._startup_error: RunError | None = None
        self._load_seconds = 0.0

    def launch(self) -> None:
        if self._process is not None or self._startup_error is not None:
            return
        self._process = SupervisedProcess(self._service, self._temporary_directory, self.jobs, self._events)
        self._launch_time, self._oom_kills_at_launch = time.perf_counter(), count_oom_kills()
        self._load_reply = self._process.send_request(
            SolverService.load_solver, self.spec, get_search_path(), is_loading=True
        )
        if self._is_cancelled:
            self._process.kill_tree()

    def load_info(self) -> SolverInfo:
        self.launch()
        if self._startup_error is not None:
            raise self._startup_error
        if self._info is None:
            try:
                self._info = self._wait_for_startup(self._load_reply)
            except InputError as error:
                raise InputError(f"{self.spec.label}: {error}") from None
            self._load_seconds = time.perf_counter() - self._launch_time
        return self._info

    def call_service[*Arguments, Value](
        self,
        method: Callable[[SolverService, *Arguments], Value],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Value:
        limits = replace(self.limits, seconds=min(timeout or math.inf, self.limits.seconds))
        while True:
            process = self.warm_up()
            self._events.begin_request()
            value = self._wait_for_reply(process, process.send_request(method, *arguments), limits)
            if not process.has_paused:  # otherwise the time and the memory were partly the compiler's
                self._was_replaced &= self._events.has_compiled
                return value

    def restart(self) -> None:
        if self._process is not None:
            self._process.close()
        self._process, self._info, self._is_warm, self._events.has_compiled = None, None, False, False

    def set_suspended(self, is_suspended: bool) -> None:
        if (process := self._process) is not None:
            process.set_suspended(is_suspended)

    def cancel(self) -> None:
        self._is_cancelled = True
        if (process := self._process) is not None:
            process.kill_tree()

    def close(self) -> None:
        # Another thread may still send a request.
        self._startup_error = RunError(Status.CRASHED, f"the worker of {self.spec.label} was closed")
        self.restart()
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def _wait_for_reply[Value](
        self, process: SupervisedProcess[SolverService], reply: Reply[Value], limits: Limits
    ) -> Value:
        start = clock()
        try:
            value = reply(replace(limits, seconds=limits.seconds + MESSAGE_LATENCY))
            if isinstance(value, Run) and not process.has_paused:
                peak_memory = max(value.peak_memory, process.peak_memory)
                if value.seconds > limits.seconds:
                    raise RunError(Status.TIMEOUT)
                if peak_memory > limits.memory:
                    raise RunError(Status.OUT_OF_MEMORY)
                calibration_seconds = value.calibration_seconds
                if calibration_seconds and value.seconds >= MIN_POLLED_SECONDS:
                    calibration_seconds *= process.contention.estimate_slowdown()
                return replace(
                    value,
                    peak_memory=peak_memory,
                    calibration_seconds=calibration_seconds,
                    **self._events.get_run_fields(limits.seconds),
                )
        except RunError as error:
            seconds = min(clock() - start, limits.seconds)
            if process.is_paused:
                error = self._handle_error(error, limits.to_startup_limits(), " while compiling")
            elif error.status is not Status.UNSUPPORTED:
                error = self._handle_error(error, limits)
            vars(error).update(self._events.get_run_fields(limits.seconds), seconds=seconds)
            if error.status is Status.TIMEOUT:  # the killed worker reports no calibration
                slowdown = process.contention.estimate_slowdown()
                error.calibration_seconds = slowdown * CalibrationTimer().measure_seconds()
            raise error from None
        return value

    def warm_up(self) -> SupervisedProcess[SolverService]:
        """Return a warm process.

        One that has compiled kernels is replaced, because the compiler's memory would be charged to the solver. If
        the replacement compiles too, the kernels cannot be cached on disk, and it is retained.
        """
        self.load_info()
        process = self._process
        assert process is not None
        if not self._is_warm:
            start = time.perf_counter()
            self._wait_for_startup(process.send_request(SolverService.warm_up, self.jobs, self.limits.memory))
            self._is_warm, self.startup_seconds = True, self._load_seconds + time.perf_counter() - start
            if self.spec.is_program:
                process.min_charged_depth = PROGRAM_DEPTH
        if self._events.has_compiled and not self._was_replaced:
            self.restart()
            self._was_replaced = True
            return self.warm_up()
        return process

    def _wait_for_startup[Value](self, reply: Reply[Value]) -> Value:
        limits = self.limits.to_startup_limits()
        try:
            return reply(limits)
        except RunError as error:
            self._startup_error = self._handle_error(error, limits, " while starting")
        raise self._startup_error

    def _handle_error(self, error: RunError, limits: Limits, phase: str = "") -> RunError:
        """Kill the process unless it is reusable, and return `error` with the exceeded limit and the output."""
        assert self._process is not None
        output = self._process.output.decode(errors="replace").strip()
        is_loaded_program = self._info is not None and self.spec.is_program
        if not (is_loaded_program and isinstance(error, ProgramExited) and self._process.is_idle):
            self.restart()
        status, reason = error.status, error.reason
        if isinstance(error, ProcessKilled) and count_oom_kills() > self._oom_kills_at_launch:
            status, reason = (
                Status.OUT_OF_MEMORY,
                f"the kernel's out-of-memory killer ended the solver{phase}",
            )
        elif status is Status.TIMEOUT and not reason:
            reason = f"the solver took more than {round(limits.seconds, 3):g} s{phase}"
        elif status is Status.OUT_OF_MEMORY and not reason:
            reason = f"the solver used more than {limits.memory / 2**20:,.0f} MB{phase}"
        shows_output = error.output is None and (status is Status.CRASHED or is_loaded_program)
        return RunError(status, reason, output if shows_output else "")
