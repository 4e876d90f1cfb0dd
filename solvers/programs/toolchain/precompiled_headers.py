"""Precompile GCC's bits/stdc++.h once for a batch, since it takes 90% of a small program's build time."""

import fcntl
from pathlib import Path

from ....problems.subprocess_runner import ProcessRun, read_process_output
from .languages import CPP
from .source_analysis import Source

HEADER = "bits/stdc++.h"
MIN_PROGRAMS_FOR_PRECOMPILATION = 3


def includes_standard_header(source: Source) -> bool:
    return source.language is CPP and (HEADER in source.code or source.is_in_leetcode_form)


def precompile_header(directory: Path) -> list[str]:
    """Return the flags that use the header in `directory`, which the first caller builds.

    GCC falls back to the real header if the precompiled one is incompatible.
    """
    header, binary = directory / HEADER, directory / f"{HEADER}.gch"
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.exists():
            header.parent.mkdir()
            header.write_text(f"#include_next <{HEADER}>\n")
            flags, temporary_output = CPP.compiler[: CPP.compiler.index("-iquote")], directory / "draft"
            run = ProcessRun(
                [*flags, "-x", "c++-header", header, "-o", temporary_output], stderr_mode="merge"
            )
            read_process_output(run)
            if not run.exit_code:
                temporary_output.rename(binary)
    return ["-isystem", str(directory)] if binary.exists() else []
