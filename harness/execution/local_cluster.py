"""`--cluster local`: a Dask scheduler and workers on loopback, supervised so that they cannot outlive the command."""

import logging
import tempfile
from collections.abc import Generator
from contextlib import closing, contextmanager

lazy from distributed import LocalCluster

from ..events import ignore_event
from ..isolation.rpc_server import Service
from ..isolation.supervised_process import SupervisedProcess
from ..limits import Limits

CLUSTER_STARTUP_TIMEOUT = 60


@contextmanager
def start_local_cluster(worker_count: int) -> Generator[str]:
    """Yield the address of a scheduler with `worker_count` workers."""
    with (
        tempfile.TemporaryDirectory(prefix="crosscount-") as directory,
        closing(SupervisedProcess(ClusterService, directory, 1, ignore_event)) as process,
    ):
        yield process.send_request(ClusterService.start_cluster, worker_count)(
            Limits(CLUSTER_STARTUP_TIMEOUT)
        )


class ClusterService(Service):
    def start_cluster(self, worker_count: int) -> str:
        self.cluster = LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            host="127.0.0.1",
            memory_limit=0,
            dashboard_address=None,  # pyright: ignore[reportArgumentType]
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        return self.cluster.scheduler_address
