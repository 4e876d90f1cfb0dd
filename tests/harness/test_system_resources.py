import os

import pytest

from crosscount.harness import cgroups, system_resources
from crosscount.harness.limits import get_default_memory

VERSION_1_MOUNTS = [("cpu", "cgroup cgroup rw,cpu,cpuacct"), ("memory", "cgroup cgroup rw,memory")]
VERSION_2_MOUNTS = [("unified", "cgroup2 cgroup2 rw")]
VERSION_1_FILES = {
    "cpu/cpu.cfs_quota_us": 250000,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 2**29,
    "memory/memory.oom_control": "under_oom 0\noom_kill 3",
}
VERSION_2_FILES = {
    "unified/job/cpu.max": "250000 100000",
    "unified/job/memory.max": 2**29,
    "unified/job/memory.events": "oom 5\noom_kill 3",
    "unified/job/step/cpu.max": "800000 100000",
    "unified/job/step/memory.max": 2**30,
    "unified/job/step/task/cpu.max": "max 100000",
    "unified/job/step/task/memory.max": "max",
    "unified/other/memory.max": 2**20,
}
HIDDEN_ANCESTOR_FILES = {
    "cpu/job/cpu.cfs_quota_us": -1,
    "cpu/job/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 2**62,
    "memory/job/memory.stat": f"cache 0\nhierarchical_memory_limit {2**29}",
}


@pytest.fixture(autouse=True)
def large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROC_DIRECTORY", tmp_path / "proc")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)


@pytest.mark.parametrize(
    ("path", "mount_root", "mounts", "files"),
    [
        pytest.param("/job/step/task", "/", VERSION_2_MOUNTS, VERSION_2_FILES, id="v2-ancestor"),
        pytest.param("/docker/c1", "/docker/c1", VERSION_1_MOUNTS, VERSION_1_FILES, id="v1-docker"),
        pytest.param("/docker/c1", "/", VERSION_1_MOUNTS, VERSION_1_FILES, id="v1-missing-path"),
        pytest.param("/", "/docker/c1", VERSION_1_MOUNTS, VERSION_1_FILES, id="v1-namespace"),
        pytest.param(
            "/job",
            "/",
            VERSION_1_MOUNTS + VERSION_2_MOUNTS,
            VERSION_1_FILES | HIDDEN_ANCESTOR_FILES,
            id="hybrid",
        ),
    ],
)
def test_least_limit_along_the_hierarchy_applies(write, tmp_path, path, mount_root, mounts, files):
    version_1_lines = "" if mounts == VERSION_2_MOUNTS else f"4:memory:{path}\n2:cpu,cpuacct:{path}\n"
    write("proc/cgroup", f"{version_1_lines}0::{path}\n")
    lines = [f"3 2 0:1 {mount_root} {tmp_path}/c\\040g/{name} rw shared:9 - {kind}" for name, kind in mounts]
    write("proc/mountinfo", "\n".join(["2 1 8:0 / / rw - ext4 /dev/sda rw", *lines]))
    for name, content in files.items():
        write(f"c g/{name}", str(content))
    assert (system_resources.get_core_count(), get_default_memory(), system_resources.count_oom_kills()) == (
        3,
        2**28,
        3,
    )


def test_system_without_cgroups_has_no_limit():
    assert (system_resources.get_core_count(), system_resources.count_oom_kills()) == (64, 0)
    assert system_resources.get_usable_memory() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
