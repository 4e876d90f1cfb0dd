"""Functions, files and programs as solvers."""

import subprocess
import sys

import pytest

from crosscount.harness import Program, check

pytestmark = pytest.mark.integration


def test_functions_and_programs_count_the_selected_problem(root, write):
    write("main.py", "print([1, 1, 2, 4, 12][int(input())])")
    outcome = check("3..4", [lambda n: 4, Program([sys.executable, "main.py"])], problem="costas")
    assert [result.status for result in outcome.results] == ["ok", "ok", "wrong", "ok"]
    custom_outcome = check(3, [lambda n: 2], problem=root / "examples/problems/prime_circles.py")
    assert custom_outcome.results[0].status == "ok"


def test_a_function_is_never_given_a_restricted_board(root):
    outcome = check(None, [lambda n: 92], board=root / "examples/nauck-1850.txt")
    assert outcome.results[0].status == "unsupported"


def test_a_script_with_cached_functions(write):
    write(
        "script.py",
        """
        from functools import cache, lru_cache
        from crosscount.harness import check
        @cache
        def count_completions(n, placed=()):
            free = (c for c in range(n) if all(abs(c - q) not in (0, d + 1) for d, q in enumerate(placed)))
            return 1 if len(placed) == n else sum(count_completions(n, (c, *placed)) for c in free)
        @lru_cache(maxsize=2)
        def count_queens(n): return count_completions(n)
        assert check("4..6", [count_queens, lambda n: count_completions(n)]).verdict == "agree"
        """,
    )
    subprocess.run([sys.executable, "script.py"], check=True)


def test_a_file_that_spawns_processes(write):
    write(
        "spawning.py",
        """
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context
        def count_half(n): return 1
        def count(n):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                return sum(pool.map(count_half, [n, n]))
        """,
    )
    assert check(4, "spawning.py").verdict == "agree"


def test_a_file_named_like_a_standard_module_does_not_shadow_it(plugin):
    assert check(4, plugin("import random; random.Random", name="random.py")).verdict == "agree"
