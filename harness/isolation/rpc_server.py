"""The service side of a supervised process. It answers one request at a time."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path
lazy import faulthandler
lazy import pkgutil
lazy import resource
lazy from multiprocessing.connection import Connection

from ...solvers.runtime.clock import clock
from ...solvers.runtime.context import supervise
from .errors import convert_exception


class MessageKind(Enum):
    RESULT = auto()
    ERROR = auto()
    EVENT = auto()
    CLOCK_PAUSED = auto()
    CLOCK_RESUMED = auto()


class Service:
    """The base of an object that lives in a supervised process. Each public method is a remote call."""

    def __init__(self, temporary_directory: Path) -> None:
        self.temporary_directory = temporary_directory


def extend_search_path(directories: Sequence[str]) -> None:
    """Make the caller's modules importable. `directories` is its `sys.path`."""
    sys.path += [directory for directory in directories if directory not in sys.path]


def serve_requests(descriptor: int, temporary_directory: str, service_name: str) -> None:
    """Serve the class `service_name`, given as `module:Class`, on the socket `descriptor`."""
    os.set_inheritable(descriptor, False)
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.set_int_max_str_digits(0)
    del sys.argv[1:]
    connection, server_pid, send_lock = Connection(descriptor), os.getpid(), threading.Lock()
    service = pkgutil.resolve_name(service_name)(Path(temporary_directory))

    def send_message(kind: MessageKind, payload: object = None) -> None:
        with send_lock:
            connection.send((kind, payload))

    clock.on_change = lambda is_paused: send_message(
        MessageKind.CLOCK_PAUSED if is_paused else MessageKind.CLOCK_RESUMED
    )
    with suppress(EOFError, OSError), supervise(partial(send_message, MessageKind.EVENT)):
        while True:
            method_name, arguments, is_loading = connection.recv()
            try:
                reply = MessageKind.RESULT, getattr(service, method_name)(*arguments)
            except BaseException as error:
                reply = MessageKind.ERROR, convert_exception(error, is_loading)
            if os.getpid() != server_pid:  # a child that the solver forked has returned here
                return
            send_message(*reply)
