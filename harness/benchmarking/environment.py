"""Describe the machine and the software, with nothing that names the host or the user."""

import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ..system_resources import get_core_count, get_usable_memory
lazy from ...solvers.jit.cpu_features import VECTOR_PATH

_NUMBA_TARGET_VARIABLES = frozenset({"NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX"})


def describe_environment() -> dict[str, str]:
    cpu_info = _read_cpu_info()
    return {
        "processor": _describe_processor(cpu_info),
        "vectors": _describe_vectors(cpu_info),
        "cores": str(get_core_count()),
        "memory": f"{get_usable_memory() / 2**30:.0f} GB",
        "system": f"{platform.system()} {platform.machine()}",
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        **describe_software(),
    }


def describe_software() -> dict[str, str]:
    """Return the part of the environment that all the machines of a cluster share."""
    return {"crosscount": metadata.version("crosscount")}


def _read_cpu_info() -> dict[str, str]:
    fields: dict[str, str] = {}
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines():
            key, _, value = line.partition(":")
            fields[key.strip()] = value.strip()
    return fields


def _describe_vectors(cpu_info: dict[str, str]) -> str:
    """Return the kernels' VECTOR_PATH. Numba is slow to import, so use the host's flags where it does too."""
    if "flags" not in cpu_info or _NUMBA_TARGET_VARIABLES & os.environ.keys():
        return VECTOR_PATH
    flags = cpu_info["flags"].split()
    return "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "portable"


def _describe_processor(fields: dict[str, str]) -> str:
    model = fields.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in fields:  # virtual machines often give only a brand name
        model += f" (family {fields['cpu family']}, model {fields.get('model')})"
    return model
