"""The commands and their options. An option that is not given is left to the harness's default."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from .actions import JoinAction, StrictParser, VersionAction
from .shared_options import (
    MODEL_HELP,
    SOLVER_HELP,
    add_case_arguments,
    add_cluster_option,
    add_comparison_options,
    add_instance_options,
    add_json_option,
    add_model_options,
    add_question_option,
    add_run_options,
    add_solver_options,
    add_symmetry_option,
)

COMMANDS_WITH_PATHS = ("count", "check", "bench", "show", "diff", "explain", "reduce", "convert", "fuzz")
SCRIPT_ARGUMENTS_HELP = (
    "Everything after -- is passed to a Python script. There {data} stands for each data file, "
    "and {n} for each size."
)


def parse_arguments(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Parse `arguments`. Paths may occur between options, which argparse allows only without subcommands."""
    arguments, script_arguments = list(sys.argv[1:] if arguments is None else arguments), []
    command_with_paths = arguments[0] if arguments and arguments[0] in COMMANDS_WITH_PATHS else None
    root_parser = build_parser(command_with_paths)
    if "--" in arguments and command_with_paths:
        separator_index = arguments.index("--")
        arguments, script_arguments = arguments[:separator_index], arguments[separator_index + 1 :]
    namespace, extra = root_parser.parse_known_args(arguments)
    options = vars(namespace)
    if script_arguments:
        options["arguments"] = script_arguments
    if extra and (
        options["command"] not in COMMANDS_WITH_PATHS or any(argument.startswith("-") for argument in extra)
    ):
        root_parser.error(f"unrecognized arguments: {' '.join(extra)}")
    return {**options, "words": [*options.get("words", ()), *extra]} if extra else options


def build_parser(only_command: str | None = None) -> argparse.ArgumentParser:
    """Build the parser of all commands or, in less time, of `only_command`."""
    root_parser = StrictParser(
        prog="crosscount", description="Count solutions with independent solvers, check them, then time them."
    )
    root_parser.add_argument("--version", action=VersionAction, nargs=0, help="show the version and exit")
    commands = root_parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", parser_class=StrictParser
    )

    def add_command(name: str, summary: str) -> Any:
        if only_command not in (None, name):
            return lambda *_, **__: None
        epilog = SCRIPT_ARGUMENTS_HELP if name in COMMANDS_WITH_PATHS else None
        return commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + ".", epilog=epilog
        ).add_argument

    add = add_command("count", "print the number of solutions")
    add_case_arguments(add, "read from stdin if nothing else says what to count")
    add("-s", "--solver", help=f"{SOLVER_HELP} (default: the fastest)")
    add_instance_options(add)
    add("-j", "--jobs", type=int, help="threads or processes (default: all cores)")
    add("--memory", metavar="SIZE", help="for the command and its workers together, such as 2G")
    add("--optimal", action="store_true", help="count only the solutions with the best objective")
    add(
        "--unique",
        action="store_true",
        help="count the classes under --symmetry, or the problem's own symmetries",
    )
    add_symmetry_option(add)
    add("--checkpoint", metavar="FILE", help="record finished parts here, and resume from them")
    add(
        "--confirm",
        metavar="SOLVER",
        help="count again with a solver of another family; for a huge count, backtracking or sweep",
    )
    add(
        "--recount",
        type=float,
        metavar="SHARE",
        help="count this fraction of the parts again elsewhere, such as 0.05",
    )
    add_cluster_option(add)

    add = add_command("check", "compare solvers with each other and with the published counts")
    add_comparison_options(add, "the problem's own, 1..10 for queens", "60")
    add(
        "--counts-only",
        action="store_true",
        help="compare solutions only where counts differ, or the model is your own",
    )
    add(
        "--csv",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write a row for each program (default: to stdout)",
    )
    add("--rounds", type=int, metavar="K", help="repeat each run K times, or until its answer changes")
    add_cluster_option(add)

    add = add_command("bench", "check solvers, time them, and write reports")
    add_comparison_options(add, "increase N until the timeout", "60, or 2 without -n")
    add(
        "--rounds",
        type=int,
        metavar="K",
        help="time each case K times (default: until the estimate is steady)",
    )
    add(
        "-o",
        "--output",
        metavar="DIR",
        help="store here, or resume (default: a new directory in crosscount-runs)",
    )
    add_cluster_option(add)

    add = add_command("diff", "compare the solutions of two models")
    add(
        "words",
        nargs="*",
        metavar="FIRST SECOND [DATA]",
        help="two models in any formats, and data for both; or FIRST DATA SECOND DATA, with data for each",
    )
    add(
        "-n",
        action=JoinAction,
        metavar="SIZES",
        help="8, 4..12 or 6,8,10..12, for models with a parameter n",
    )
    add_model_options(add)
    add_symmetry_option(add)
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="for each search or count (default: 10, and 2 once the verdict is known)",
    )
    add_json_option(add)

    add = add_command("explain", "find a minimal set of constraints that conflict, or else a solution")
    add_case_arguments(add, "for a problem")
    add_instance_options(add)
    add("--assume", action=JoinAction, metavar="VALUES", help="a partial assignment, such as 'x[1]=2,y=0'")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="for the search, and for its confirmation (default: 60)",
    )
    add("--memory", metavar="SIZE", help="for the search, such as 2G (default: half of the machine's)")
    add("--startup-timeout", type=float, metavar="SECONDS", help="for reading the model (default: 120)")
    add_json_option(add)

    add = add_command("convert", "write a model in another format, with the same count")
    add_case_arguments(add, "for a problem")
    add_instance_options(add)
    add("--to", choices=("json", "mzn", "xcsp3", "cnf"), required=True, help="the format, written to stdout")

    add = add_command("report", "print a stored benchmark")
    add("directory", metavar="DIR", help="a directory that bench wrote")
    add("--format", choices=("html", "md", "csv", "json", "svg", "latex"), help="default: md")
    add(
        "--baseline",
        metavar="SOLVER",
        help="for the HTML's speed-up chart (default: the last in the ranking)",
    )

    add = add_command("compare", "find regressions between two stored benchmarks")
    add("old", metavar="OLD_DIR")
    add("new", metavar="NEW_DIR")
    add("--threshold", type=float, metavar="RATIO", help="the slow-down that is a regression (default: 1.2)")

    add = add_command("fuzz", "try solvers on random boards and models, or on variants of your models")
    add(
        "words",
        nargs="*",
        metavar="PATH",
        help=f"{MODEL_HELP}; several, or a directory (default: random models)",
    )
    add("-n", "--sizes", action=JoinAction, metavar="SIZES", help="for a model with a parameter n")
    add_model_options(add)
    add_solver_options(add, "10")
    add("--seed", type=int, metavar="K", help="the same seed gives the same cases (default: a random one)")
    add("--cases", type=int, metavar="K", help="default: 1000, or 100 variants for each model and solver")
    add("-o", "--output", metavar="DIR", help="where failures are saved (default: crosscount-runs/fuzz)")

    add = add_command("reduce", "shrink a model on which a solver is wrong, and write a bug report")
    add_case_arguments(add, "for a problem")
    add("-s", "--solver", help=SOLVER_HELP)
    add("--program", metavar="COMMAND", help="a solver that takes {fzn}, {mzn}, {xcsp3}, {cnf} or {json}")
    add("-o", "--output", metavar="DIR", help="a new or empty directory (default: one in crosscount-runs)")
    add_question_option(add)
    add_instance_options(add)
    add("--seed", type=int, metavar="K", help="for a solver that takes a seed")
    add("-j", "--jobs", type=int, help="how many candidates run at once (default: all cores)")
    add_run_options(add, "60")

    add = add_command("show", "draw or enumerate solutions, or validate a placement")
    add_case_arguments(add, "by default, that of the board or the placement")
    add_instance_options(add)
    add("--limit", type=int, metavar="K", help="how many solutions (default: 3 drawn, or all with --list)")
    add("--list", action="store_true", dest="as_list", help="one line for each solution, as a stream")
    add("--svg", metavar="FILE", help="draw into this file, or to stdout for -")
    add(
        "--placement",
        metavar="VALUES",
        help="validate this, such as 4,1,3,6,2,7,5,0; exit 1 if it is no solution",
    )

    add = add_command("tree", "draw a small board's search tree, and count its nodes")
    add("n", nargs="?", metavar="N", help="the size (default: the board's, or 4)")
    add("--board", metavar="FILE", help="a grid of . Q x")

    add_command("solvers", "list the solvers, and say why any is unavailable")
    add_command("problems", "list the problems")
    add_command("new", "write a small plugin package with its test")("name", metavar="NAME")
    return root_parser
