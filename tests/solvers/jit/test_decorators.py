"""Kernels are compiled on demand, and compilation counts against no solver limit."""

import time
from itertools import combinations
from pathlib import Path

import numba
import pytest

from crosscount.problems import Instance, variables
from crosscount.solvers.jit.decorators import inline_kernel
from crosscount.solvers.jit.structs import Struct
from crosscount.solvers.runtime.clock import Clock
from crosscount.solvers.runtime.context import Deadline, clock
from crosscount.solvers.selection import try_count_in_process

pytestmark = pytest.mark.integration

CHECK_ARGUMENTS = ("check", "-n", 6, "-s", "backtracking", "--counts-only", "--json")


def test_first_check_compiles_only_required_kernels_outside_its_limits(cli):
    limits = ("--timeout", 0.5, "--memory", "180M")
    (result,) = cli(*CHECK_ARGUMENTS, *limits, env={"NUMBA_CACHE_DIR": str(Path("cache").absolute())})[
        "results"
    ]
    assert result["status"] == "ok"
    compiled_modules = {file.name.split(".")[0] for file in Path("cache").rglob("*.nbi")}
    assert compiled_modules == {"simd_search", "symmetry_breaking"}


def test_an_inline_kernel_is_specialised_on_constants_unless_it_takes_a_struct():
    """`halves` unrolls its inner loop only with a copy for each constant, and `cdcl` compiles faster with none."""

    class Operand(Struct):
        value: int

    multiply_integer = inline_kernel(lambda value, factor: value * factor)
    multiply_field = inline_kernel(lambda operand, factor: operand.value * factor)

    @numba.njit
    def sum_products(operand):
        value = operand.value
        return multiply_integer(value, 4) + multiply_integer(value, 5) + multiply_field(operand, 6)

    assert sum_products(Operand(value=2)) == 30
    assert {numba.types.literal(4), numba.types.literal(5)} <= {
        factor for _, factor in multiply_integer.signatures
    }
    assert [factor for _, factor in multiply_field.signatures] == [numba.int64]


def test_a_small_model_is_counted_without_numba(run_python):
    script = """if True:
        import sys
        from crosscount.harness import count
        from crosscount.problems import Instance, variables
        from crosscount.solvers import selection
        selection.IN_PROCESS_TIMEOUT_SECONDS = 60
        x = variables(12)
        print(count(Instance("", 0, [range(13)] * 12, [a + 1 == b for a, b in zip(x, x[1:])])), *sys.modules)"""
    total, *modules = run_python(script)
    assert (total, "numba" in modules) == ("2", False)


def test_in_process_count_times_out_even_without_a_solution():
    x = variables(30)
    pigeonhole = Instance("", 0, [range(29)] * 30, [left != right for left, right in combinations(x, 2)])
    assert try_count_in_process(pigeonhole) is None
    assert try_count_in_process(Instance("", 0, [range(1, 1000)] * 2, [x[0] * x[1] <= 5000])) is None


COMPILES_IN_EVERY_PROCESS = """\
from crosscount.solvers.runtime.context import clock, log_message
if not SEEN:
    with clock.pause_timing(), open("compiled", "a") as log:
        log_message("Compiling", is_compilation=True)
        SEEN[n] = log.write("+")
        time.sleep(0.7)"""


def test_uncached_kernels_are_compiled_twice_and_never_timed(cli, plugin):
    solver = plugin(COMPILES_IN_EVERY_PROCESS)
    results = cli("check", "-n", "4..6", "-s", solver, "--timeout", 0.5, "--json")["results"]
    assert [result["status"] for result in results] == ["ok"] * 3
    assert Path("compiled").read_text() == "++"


def test_startup_timeout_applies_to_compilation(cli, plugin):
    blocked_solver = plugin(
        "from crosscount.solvers.runtime.clock import clock\nwith clock.pause_timing():\n    time.sleep(60)"
    )
    (result,) = cli("check", "-n", 4, "-s", blocked_solver, "--startup-timeout", 3, "--json", exits=3)[
        "results"
    ]
    assert (result["status"], result["detail"]) == (
        "timeout",
        "the solver took more than 3 s while compiling",
    )


def test_clock_resumes_when_the_outermost_stop_ends():
    local_clock, changes = Clock(), []
    local_clock.on_change = changes.append
    with local_clock.pause_timing():
        stop_time = local_clock()
        with local_clock.pause_timing():
            pass
        time.sleep(0.01)
        assert local_clock() == stop_time
    assert changes == [True, False]
    assert stop_time < local_clock() < time.monotonic() - 0.01


def test_deadline_does_not_expire_while_the_clock_is_stopped():
    with clock.pause_timing():
        deadline = Deadline(0.01)
        time.sleep(0.02)
        assert not deadline.is_set()
    time.sleep(0.02)
    assert deadline.is_set()
