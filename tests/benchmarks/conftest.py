import pytest


def pytest_itemcollected(item):
    item.add_marker("process_workers")  # a fork or an in-process worker would omit the start-up time


@pytest.fixture(autouse=True)
def working_directory():
    """Keep the working directory, where pytest-benchmark stores its history."""


@pytest.fixture
def measure(benchmark):
    """Time a function, and return its last result. Several `rounds` follow one untimed call that loads its kernels."""

    def measure_function(function, *arguments, rounds=3, **keywords):
        return benchmark.pedantic(
            function, arguments, keywords, rounds=rounds, warmup_rounds=1 if rounds > 1 else 0
        )

    return measure_function


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_machine_info(machine_info):
    machine_info.pop("node", None)  # the host's name
