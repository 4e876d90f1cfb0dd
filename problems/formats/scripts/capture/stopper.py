"""Stop a running script from any of its threads or child processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.context import ForkProcess, ForkServerProcess, SpawnProcess
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any, NoReturn

from .records import UnsupportedScript

# Its default action is to ignore it, so one that arrives after the capture is harmless.
STOP_SIGNAL = signal.SIGURG
# The signal is repeated, as a finalizer or an `except` clause can discard the exception that it raises.
STOP_SIGNAL_COUNT, STOP_SIGNAL_INTERVAL_SECONDS = 50, 0.1


class _StopScript(BaseException):
    """Unwinds the script."""


class ScriptStopper:
    """Runs a script until `stop_script` is called. A signal interrupts a script that waits for the caller."""

    def __init__(self) -> None:
        self._outcome: tuple[Any, Exception | None] | None = None
        self._outcome_lock = threading.Lock()
        self._stopping_thread: threading.Thread | None = None
        self._is_script_running = False
        self._pid, self._script_thread = os.getpid(), threading.current_thread()
        self._previous_workers = _list_workers()
        self._executor_workers: set[Any] = set()
        self._previous_unraisable_hook = sys.unraisablehook
        self._child_reader, self._child_writer = multiprocessing.Pipe(duplex=False)

    @property
    def is_child_process(self) -> bool:
        return os.getpid() != self._pid

    @property
    def is_computing_result(self) -> bool:
        """Whether the current thread is inside the `compute_result` of `stop_script`."""
        return self._stopping_thread is threading.current_thread()

    def run_script(self, script: Callable[[], NoReturn]) -> Any:
        """Call `script`, and return the result that `stop_script` computed, or raise its exception."""
        with self._child_reader, self._child_writer, ExitStack() as undo:
            self._install_hooks(undo)
            self._is_script_running = True
            try:
                self._call_interruptibly(script)
            except BaseException as error:
                if self._outcome is None or isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                self._is_script_running = False
                if self.is_child_process:
                    os._exit(0)
                for child in set(multiprocessing.active_children()) - self._previous_workers:
                    child.terminate()
        result, error = self._outcome
        if error is not None:
            raise error
        return result

    def stop_script(self, compute_result: Callable[[], Any]) -> NoReturn:
        """Store the outcome of `compute_result` and unwind the script, which may catch any exception."""
        with self._outcome_lock:
            if self._outcome is None:
                self._stopping_thread = threading.current_thread()
                search_path, sys.path[:] = list(sys.path), sys.path[1:]  # a sibling must not shadow an import
                try:
                    self._outcome = compute_result(), None
                except Exception as error:
                    self._outcome = None, error
                self._stopping_thread, sys.path[:] = None, search_path
        if threading.current_thread() is self._script_thread:
            raise _StopScript
        for _ in range(STOP_SIGNAL_COUNT):
            if self._is_script_running:
                signal.pthread_kill(self._script_thread.ident or 0, STOP_SIGNAL)
                time.sleep(STOP_SIGNAL_INTERVAL_SECONDS)
        raise SystemExit  # ends a thread without a traceback

    def fail_from_child_process(self, message: str) -> NoReturn:
        """Make `run_script` raise `UnsupportedScript(message)` in the parent process, and exit."""
        self._child_writer.send(message)
        for _ in range(STOP_SIGNAL_COUNT):
            with suppress(ProcessLookupError):
                os.kill(self._pid, STOP_SIGNAL)
            time.sleep(STOP_SIGNAL_INTERVAL_SECONDS)
        os._exit(1)

    def join_script_workers(self) -> None:
        """Wait for non-daemon threads and processes, as the interpreter does at exit. Executors stay idle."""
        for worker in _list_workers() - self._previous_workers:
            if not worker.daemon and worker not in self._executor_workers:
                worker.join()
        self._unwind_if_stopped()

    def _install_hooks(self, undo: ExitStack) -> None:
        for worker_class in (threading.Thread, BaseProcess):
            replace_attribute(undo, worker_class, "start", self._wrap_start(worker_class.start))
        # Only a forked child inherits the patches.
        for process_class in (SpawnProcess, ForkServerProcess):
            replace_attribute(undo, process_class, "_Popen", vars(ForkProcess)["_Popen"])
        replace_attribute(undo, sys, "unraisablehook", self._handle_unraisable)
        if self._script_thread is threading.main_thread():
            undo.callback(signal.signal, STOP_SIGNAL, signal.signal(STOP_SIGNAL, self._handle_signal))

    def _wrap_start(self, original: Callable[[Any], None]) -> Any:
        """Return a `start` method that records executors' workers, as a process drops its target on start."""

        def start_worker(worker: Any) -> None:
            target = getattr(worker, "_target", None) or type(worker)
            if str(getattr(target, "__module__", "")).startswith("concurrent.futures"):
                self._executor_workers.add(worker)
            original(worker)

        return start_worker

    def _call_interruptibly(self, script: Callable[[], NoReturn]) -> NoReturn:
        """Call `script`. The signal has an effect only inside this frame, so it never interrupts the cleanup."""
        script()

    def _handle_signal(self, _: int, frame: FrameType | None) -> None:
        stack = {caller.f_code for caller, _ in traceback.walk_stack(frame)}
        if (
            self._call_interruptibly.__code__ in stack
            and self._handle_unraisable.__code__ not in stack
            and not self._outcome_lock.locked()
        ):
            self._unwind_if_stopped()

    def _handle_unraisable(self, unraisable: Any) -> None:
        if unraisable.exc_type is not _StopScript:  # the signal can arrive in a finalizer
            self._previous_unraisable_hook(unraisable)

    def _unwind_if_stopped(self) -> None:
        with self._outcome_lock:
            if self._outcome is None and self._child_reader.poll():
                self._outcome = None, UnsupportedScript(self._child_reader.recv())
        if self._outcome is not None:
            raise _StopScript


def replace_attribute(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set the attribute `name`, which `owner` itself defines, to `value` until `undo` closes."""
    undo.callback(setattr, owner, name, vars(owner)[name])
    setattr(owner, name, value)


def _list_workers() -> set[Any]:
    return {*threading.enumerate(), *multiprocessing.active_children()}
