"""Read the limits of this process's cgroups, on versions 1 and 2."""

import re
from functools import cache
from pathlib import Path, PurePosixPath

PROC_DIRECTORY = Path("/proc/self")


def read_cpu_limits() -> list[float]:
    """Return each CPU quota along the hierarchy, in cores."""
    limits = []
    for directory in find_cgroup_directories("cpu", PROC_DIRECTORY):
        fields = _read_fields(directory / "cpu.max") or [
            *_read_fields(directory / "cpu.cfs_quota_us"),
            *_read_fields(directory / "cpu.cfs_period_us"),
        ]
        if len(fields) == 2 and fields[0].isdigit():  # no limit is "max" or -1
            limits.append(int(fields[0]) / int(fields[1]))
    return limits


def read_memory_limits() -> list[int]:
    """Return each memory limit along the hierarchy, in bytes."""
    limits = []
    for directory in find_cgroup_directories("memory", PROC_DIRECTORY):
        limits += _read_fields(directory / "memory.max") + _read_fields(directory / "memory.limit_in_bytes")
        # On version 1, this also covers the ancestors that a container's mount hides.
        limits.append(_read_counters(directory / "memory.stat").get("hierarchical_memory_limit", "max"))
    return [int(limit) for limit in limits if limit.isdigit()]


def read_oom_kill_count() -> int:
    """Return the OOM kills of the nearest cgroup that counts them."""
    for directory in find_cgroup_directories("memory", PROC_DIRECTORY):
        counters = _read_counters(directory / "memory.events") | _read_counters(
            directory / "memory.oom_control"
        )
        if "oom_kill" in counters:
            return int(counters["oom_kill"])
    return 0


@cache
def find_cgroup_directories(controller: str, proc_directory: Path) -> tuple[Path, ...]:
    """Return the directory of the process's cgroup for `controller`, then those of its mounted ancestors."""
    paths = {}  # by controller, which is "" on version 2
    for line in _read_text(proc_directory / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        paths.update(dict.fromkeys(controllers.split(","), PurePosixPath(path)))
    is_version_1 = controller in paths
    if (path := paths.get(controller if is_version_1 else "")) is None:
        return ()
    directories: list[Path] = []
    unmatched_mount_points: list[Path] = []
    for line in _read_text(proc_directory / "mountinfo").splitlines():
        mount_fields, _, file_system_fields = line.partition(" - ")
        file_system, *_, options = file_system_fields.split(" ")
        if file_system != ("cgroup" if is_version_1 else "cgroup2"):
            continue
        if is_version_1 and controller not in options.split(","):
            continue
        root, mount_point = (Path(_unescape_path(field)) for field in mount_fields.split(" ")[3:5])
        if path.is_relative_to(root) and ".." not in path.parts:
            relative_path = path.relative_to(root)
            directories += [mount_point / each for each in (relative_path, *relative_path.parents)]
        else:
            unmatched_mount_points.append(mount_point)
    # A container's mount starts at its own cgroup, whatever path the host has for that.
    return tuple(directories or unmatched_mount_points)


def _unescape_path(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _read_counters(path: Path) -> dict[str, str]:
    fields = _read_fields(path)
    return dict(zip(fields[::2], fields[1::2], strict=False))


def _read_fields(path: Path) -> list[str]:
    return _read_text(path).split()


def _read_text(path: Path) -> str:
    """Return "" if this system or this version of cgroups has no readable file at `path`."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
