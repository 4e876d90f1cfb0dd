import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest
from numba.core.caching import Cache

from crosscount.solvers.jit import disk_cache, simd
from crosscount.solvers.jit.decorators import kernel, warm_up_kernels
from crosscount.solvers.jit.numba_internals import attach_cache

pytestmark = pytest.mark.integration


def add_one(value):
    return value + 1


def test_second_process_loads_kernels_until_a_callee_changes(run_python):
    shutil.copytree(
        Path(__file__).with_name("sample"), "sample", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = """
import os
from crosscount.solvers.jit import compilation_lock
from crosscount.solvers.jit.disk_cache import KERNEL_SOURCES
from crosscount.solvers.runtime.context import supervise
compilation_lock.LOCK_TIMEOUT = 240
KERNEL_SOURCES["sample"] = os.path.abspath("sample")
from sample.kernels import run_kernels
messages = []
with supervise(messages.append):
    print(*run_kernels(), bool(messages))
"""
    environment = {"NUMBA_CACHE_DIR": str(Path("cache").absolute()), "PYTHONDONTWRITEBYTECODE": "1"}
    # Of two concurrent processes, either may compile a function, and the other loads it.
    with ThreadPoolExecutor(2) as pool:
        outputs = pool.map(lambda _: run_python(script, **environment), range(2))
    values, kernel_hits, function_hits, has_compiled = map(sorted, zip(*outputs, strict=True))
    assert (values, kernel_hits, function_hits) == (["2", "2"], ["0", "1"], ["0", "1"])
    assert "True" in has_compiled
    assert run_python(script, **environment) == ["2", "1", "1", "False"]
    callee = Path("sample/callee.py")
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert run_python(script, **environment) == ["3", "0", "0", "True"]


def test_kernels_compile_once_and_again_when_a_primitive_changes(run_python, root):
    for directory in ("problems", "solvers"):
        shutil.copytree(root / directory, Path("copy_of", directory))
    script = """
from copy_of.problems import find_problem
from copy_of.solvers.backtracking import Backtracking
from copy_of.solvers.runtime.context import supervise
messages = []
with supervise(messages.append):
    print(Backtracking().count(find_problem("queens").instance(8)), bool(messages))
"""
    environment = {"XDG_CACHE_HOME": str(Path("cache").absolute()), "NUMBA_CACHE_DIR": ""}
    assert run_python(script, **environment) == ["92", "True"]
    assert run_python(script, **environment) == ["92", "False"]
    primitives = Path("copy_of", Path(simd.__file__).relative_to(root))
    primitives.write_text(primitives.read_text().replace('_define_zero_test("!=")', '_define_zero_test("<")'))
    count, has_compiled = run_python(script, **environment)
    assert count != "92"
    assert has_compiled == "True"


def test_corrupt_or_unwritable_cache_causes_only_recompilation(run_python):
    script = """
from crosscount.solvers.reference.rotations import HALF_TURN, count_symmetric
from crosscount.solvers.runtime.context import supervise
with supervise(lambda message: print(message.text)):
    print(count_symmetric(16, HALF_TURN))
"""
    environment = {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    assert run_python(limit_file_size + script, **environment)[-1] == "3000"
    assert "Compiling" in run_python(script, **environment)
    for suffix in ("nbc", "nbi"):
        for file in Path("cache").rglob(f"*.{suffix}"):
            file.write_bytes(file.read_bytes()[:100])
        output = run_python(script, **environment)
        assert ("Compiling" in output, output[-1]) == (True, "3000")
    assert "Compiling" not in run_python(script, **environment)


def test_undeclared_or_missing_sources_raise(monkeypatch):
    with pytest.raises(LookupError, match=r"add_one .* not covered by KERNEL_SOURCES"):
        kernel(add_one)
    with pytest.raises(LookupError, match="'unknown' is not declared"):
        warm_up_kernels("unknown")
    monkeypatch.setitem(disk_cache.KERNEL_SOURCES, "moved", "solvers/moved")
    with pytest.raises(FileNotFoundError, match="solvers/moved is missing"):
        disk_cache._create_cache_directory("moved")


@pytest.mark.parametrize(
    ("method_name", "error_type"), [("_index_key", TypeError), ("_load_overload", AttributeError)]
)
def test_change_in_the_numba_api_raises(monkeypatch, tmp_path, method_name, error_type):
    dispatcher = numba.njit(add_one)
    attach_cache(dispatcher, add_one, tmp_path)
    if error_type is TypeError:
        monkeypatch.setattr(Cache, method_name, lambda self: None)
    else:
        monkeypatch.delattr(Cache, method_name)
    with pytest.raises(error_type):
        dispatcher(1)
