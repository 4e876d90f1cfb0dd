"""Connect to a Dask cluster, and check that its workers run this build of crosscount."""

import logging
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from ...problems import InputError
from ..results import CountError
from . import dask_tasks
from .executor import WorkerLost
from .local_cluster import start_local_cluster

CONNECTION_TIMEOUT = 5


@contextmanager
def connect_to_cluster(cluster: Any, local_worker_count: int, min_worker_count: int = 1) -> Generator[Any]:
    """Yield a client for `cluster`, which is "local", a scheduler's address or a `distributed.Client`."""
    try:
        import distributed
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise InputError(
            "a cluster needs Dask: run pip install 'dask[distributed]' (the extra `cluster`)"
        ) from None
    with ExitStack() as stack:
        if isinstance(cluster, distributed.Client):
            client = cluster
        elif isinstance(cluster, str):
            # Dask logs every closing connection as an error. Real errors reach us as exceptions.
            for logger in map(logging.getLogger, ("distributed", "distributed.client")):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            address = cluster
            if cluster == "local":
                address = stack.enter_context(start_local_cluster(max(local_worker_count, min_worker_count)))
            try:
                client = distributed.Client(address, timeout=CONNECTION_TIMEOUT, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
            stack.enter_context(client)
        else:
            raise InputError(f'cluster must be "local", an address or a distributed.Client, not {cluster!r}')
        _check_workers(client, min_worker_count)
        try:
            yield client
        except (WorkerLost, CancelledError, CommClosedError) as error:
            reason = " ".join(str(error).split()) or "the scheduler is unreachable"
            raise CountError(f"the cluster failed: {reason}") from None


def _check_workers(client: Any, min_worker_count: int) -> None:
    try:
        client.wait_for_workers(min_worker_count, timeout=CONNECTION_TIMEOUT)
    except TimeoutError:
        shortage = (
            "no workers" if min_worker_count == 1 else f"fewer than {min_worker_count} workers to recount"
        )
        raise InputError(f"the Dask scheduler at {client.scheduler.address} has {shortage}") from None
    module_name, function_name = dask_tasks.__name__, dask_tasks.get_build_id.__name__

    def get_remote_build_id() -> str:  # pickled by value, because a worker may not have crosscount
        try:
            return getattr(import_module(module_name), function_name)()
        except Exception:
            return "none"

    for address, build_id in client.run(get_remote_build_id, on_error="ignore").items():
        dask_tasks.require_same_build(dask_tasks.get_build_id(), build_id, address)
