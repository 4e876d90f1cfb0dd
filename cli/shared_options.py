"""The options that several commands have. Each `add` is the `add_argument` method of a command's parser."""

from typing import Any

from .actions import DefineAction, JoinAction

SOLVER_HELP = "a name from `crosscount solvers` or a .py file, with options as in cpsat:model=textbook"
MODEL_HELP = "a MiniZinc, FlatZinc, XCSP3, DIMACS, CP-SAT, Python or JSON model, and its data"


def add_instance_options(add: Any) -> None:
    add("-p", "--problem", help="a name from `crosscount problems` or a .py file (default: queens)")
    add(
        "--board",
        metavar="FILE",
        help="a grid of . (free), Q (placed) and x (blocked), or a CSPLib .param file",
    )
    add("--instance", metavar="FILE", help="an instance saved as JSON")
    add_model_options(add)


def add_case_arguments(add: Any, size_help: str) -> None:
    add("words", nargs="*", metavar="N | MODEL [DATA]", help=f"the size, {size_help}; or {MODEL_HELP}")
    add("-n", dest="size", metavar="N", help="the size, for a model with a parameter n")


def add_model_options(add: Any) -> None:
    add(
        "-D",
        action=DefineAction,
        dest="define",
        metavar="NAME=VALUE",
        help="set a MiniZinc parameter; repeat it for more",
    )
    add(
        "--on",
        metavar="NAMES",
        help="the counted variables, such as x,y or 'shift*' (default: the model's own)",
    )
    add("--solve", type=int, metavar="K", help="take a script's K-th solve, after running the earlier ones")
    add("--python", metavar="PATH", help="the interpreter or environment that reads a script and runs native")


def add_question_option(add: Any) -> None:
    add(
        "--ask",
        choices=("count", "exists", "optimum"),
        help="default: optimum with an objective, or else count",
    )


def add_symmetry_option(add: Any) -> None:
    add(
        "--symmetry",
        action="append",
        metavar="KIND(ARRAY)",
        help="rows, columns, vertices, positions, cycle, reversal, values, complement or square, such as "
        "'rows(m)' or 'rows(a,b)'; repeat it for more",
    )


def add_json_option(add: Any) -> None:
    add("--json", action="store_true", dest="as_json", help="print one JSON object")


def add_cluster_option(add: Any) -> None:
    add("--cluster", metavar="ADDRESS", help="run on this Dask scheduler; `local` starts one")


def add_solver_options(add: Any, default_timeout: str) -> None:
    solvers = f"{SOLVER_HELP}, or `all`; repeat it for more (default: backtracking, cpsat, python-constraint)"
    add("-s", "--solver", action="append", dest="solvers", metavar="SOLVER", help=solvers)
    program = (
        "a command, or a C, C++, Python, Java, JavaScript, Rust, Go or Kotlin file, that reads N on stdin or "
        "takes {n}, and prints the count; a directory or several such files, to grade a batch; "
        "or a solver that takes {fzn}, {mzn}, {xcsp3}, {cnf} or {json}. It may start with name=... family=..."
    )
    add(
        "--program",
        action="append",
        dest="solvers",
        nargs="+",
        metavar="COMMAND",
        help=program,
    )
    add(
        "--pattern",
        metavar="REGEX",
        help="extract the count from a program's output by this pattern's one group",
    )
    add_run_options(add, default_timeout)


def add_run_options(add: Any, default_timeout: str) -> None:
    add("--timeout", type=float, metavar="SECONDS", help=f"for each run (default: {default_timeout})")
    add("--memory", metavar="SIZE", help="for each run, such as 128M (default: half of the machine's)")
    add(
        "--startup-timeout",
        type=float,
        metavar="SECONDS",
        help="for import, compilation and warm-up (default: 120)",
    )
    add_json_option(add)


def add_comparison_options(add: Any, default_sizes: str, default_timeout: str) -> None:
    add("words", nargs="*", metavar="PATH", help=f"{MODEL_HELP}; several, or a directory, make a suite")
    add_question_option(add)
    add("--seeds", type=int, metavar="K", help="for exists or optimum, run each solver with the seeds 1 to K")
    add("--expect", metavar="FILE", help="a CSV of case,answer with the answers that you know")
    add(
        "-n",
        "--sizes",
        action=JoinAction,
        metavar="SIZES",
        help=f"8, 4..12 or 6,8,10..12 (default: {default_sizes})",
    )
    add_instance_options(add)
    add_solver_options(add, default_timeout)
    add("-j", "--jobs", type=int, help="threads or processes for each solver (default: 1)")
    add(
        "--witness-timeout", type=float, metavar="SECONDS", help="for each search for a witness (default: 20)"
    )
