"""The entry point, which maps errors to exit codes."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from ..harness.isolation.gc_thresholds import raise_gc_thresholds
from .parser import parse_arguments
lazy from ..harness.results import CountError, ReductionError
lazy from ..problems import InputError
lazy from ..reports.content.formatting import escape_controls, escape_lines
lazy from . import commands

EXIT_BAD_COUNT, EXIT_BAD_INPUT, EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return its exit code."""
    options = parse_arguments(arguments)
    command_name = options.pop("command")
    try:
        try:
            exit_code = commands.COMMANDS[command_name](**options)
            sys.stdout.flush()
            return exit_code
        except InputError as error:
            print(f"crosscount: {escape_controls(str(error))}", file=sys.stderr)
            return EXIT_BAD_INPUT
        except (CountError, ReductionError) as error:
            print(*escape_lines(f"crosscount: {error}"), sep="\n", file=sys.stderr)
            return EXIT_BAD_COUNT
    except KeyboardInterrupt:
        print("crosscount: interrupted", file=sys.stderr)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        return 0 if command_name == "show" else EXIT_BROKEN_PIPE
    except OSError as error:  # such as a full disk under standard output
        print(f"crosscount: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT


def run() -> NoReturn:
    """Run the `crosscount` program, and exit the process."""
    raise_gc_thresholds()
    sys.set_int_max_str_digits(0)
    # A closed standard stream's descriptor would be reused by the next file or socket that is opened.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    sys.stderr = sys.stderr or os.fdopen(descriptor, "w", errors="replace")
    if sys.stdout is None:
        print("crosscount: standard output is closed", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    sys.stdout.reconfigure(errors="replace")  # pyright: ignore[reportAttributeAccessIssue]
    exit_code = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # An orderly exit would wait for threads that are inside compiled code, and then finalise LLVM.
    os._exit(exit_code)
