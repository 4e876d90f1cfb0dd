"""The memory limit of `count` covers the process and its descendants."""

import subprocess
import sys
import time

import pytest

from crosscount.harness.isolation.memory_limit import enforce_memory_limit, measure_total_rss
from crosscount.harness.results import CountError

pytestmark = pytest.mark.integration

MB = 2**20


def test_allocation_above_the_limit_is_interrupted():
    limit, chunks = measure_total_rss() + 30 * MB, []
    with pytest.raises(CountError, match=f"limit of {limit / MB:,.0f} MB"), enforce_memory_limit(limit):
        for _ in range(200):
            chunks.append(b"x" * MB)
            time.sleep(0.01)
    assert 20 < len(chunks) < 150


def test_child_process_counts_toward_the_limit():
    command = [sys.executable, "-c", "import time; data = b'x' * 2**26; time.sleep(30)"]
    with (
        pytest.raises(CountError, match="out of memory"),
        enforce_memory_limit(measure_total_rss() + 40 * MB),
    ):
        subprocess.run(command, check=True)
