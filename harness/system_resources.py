"""The cores and the memory that this process may use: the machine's, or less in a container or a batch job."""

import math
import os
from pathlib import Path
lazy import hashlib
lazy import platform

from . import cgroups

MIN_SLOT_MEMORY = 2**30


def get_core_count() -> int:
    return min([os.process_cpu_count() or 1, *map(math.ceil, cgroups.read_cpu_limits())])


def get_usable_memory() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *cgroups.read_memory_limits()])


def compute_slot_count(task_count: int, jobs: int = 1) -> int:
    """Return how many of `task_count` tasks can run at once, with `jobs` cores for each."""
    return (
        1
        if task_count < 2
        else max(min(task_count, get_core_count() // jobs, get_usable_memory() // MIN_SLOT_MEMORY), 1)
    )


def get_machine_id() -> str:
    """Return an anonymous id that all the processes of a machine share, including those in containers."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return hashlib.sha256((boot.read_text() if boot.exists() else platform.node()).encode()).hexdigest()[:6]


def count_oom_kills() -> int:
    """Return how many processes of this cgroup the kernel's OOM killer has killed."""
    return cgroups.read_oom_kill_count()
