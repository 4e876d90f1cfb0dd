import pytest

from crosscount.solvers.jit.cpu_features import HAS_AVX512

pytestmark = pytest.mark.integration

COUNT_SCRIPT = """
from crosscount.harness import count
from crosscount.solvers.jit.cpu_features import HAS_AVX2, HAS_AVX512
print(HAS_AVX2, HAS_AVX512, count(13, "backtracking"), count(15, "halves"), count(16, "halves"))
"""
EXPECTED_COUNTS = ["73712", "2279184", "14772512"]


def test_portable_path_passes_bounds_checks(run_python):
    output = run_python(COUNT_SCRIPT, NUMBA_CPU_NAME="generic", NUMBA_BOUNDSCHECK="1")
    assert output == ["False", "False", *EXPECTED_COUNTS]


@pytest.mark.skipif(
    not HAS_AVX512, reason="without AVX-512, all other tests use the AVX2 path if the CPU has it"
)
def test_avx2_path(run_python):
    output = run_python(COUNT_SCRIPT, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+popcnt")
    assert output == ["True", "False", *EXPECTED_COUNTS]
