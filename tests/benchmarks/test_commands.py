"""Every command, as a whole process, on a small input and on a large one. test_readers.py has the large files."""

import shlex
from itertools import count

import pytest

QUEENS_PAIR = "{models}/queens.mzn {models}/queens_mirrored.mzn"
SYMMETRY_BREAKING = "{models}/queens.mzn {models}/queens_rising.mzn --symmetry square(q)"
# By name: a command, the small and the large value of its {size}, and its exit code.
COMMANDS = {
    "count queens": ("count {size}", 8, 17, 0),
    "count a problem": ("count {size} -p grid-colourings", 6, 17, 0),
    "count with cdcl": ("count {size} -p grid-colourings -s cdcl", 4, 8, 0),
    "count and confirm": ("count {size} --confirm cpsat", 8, 12, 0),
    "count with a checkpoint": ("count {size} --checkpoint {output}", 8, 17, 0),
    "count unique queens": ("count {size} --unique", 8, 17, 0),
    "count unique graphs": (
        "count {models}/graphs.mzn -n {size} --unique --symmetry vertices(edge)",
        4,
        10,
        0,
    ),
    "count optimal": ("count {models}/ruler.mzn -n {size} --optimal", 4, 8, 0),
    "check": ("check -n {size}", 8, 12, 0),
    "check a model": ("check {models}/queens.mzn -n {size}", 6, 11, 0),
    "check an optimum": ("check {models}/ruler.mzn -n {size}", 4, 8, 0),
    "check programs": ("check --program {models}/../programs -n {size}", "1..6", "1..10", 0),
    "bench": ("bench -n {size} -o {output}", 8, "4..11", 0),
    "bench an optimum": (
        "bench {models}/ruler.mzn -n 6 -s cpsat --seeds {size} --rounds 1 -o {output}",
        2,
        20,
        0,
    ),
    "fuzz": ("fuzz --seed 1 --cases {size} -o {output}", 20, 200, 0),
    "fuzz a model": (
        "fuzz {models}/ruler.mzn -D n=5 -s native --seed 1 --cases {size} -o {output}",
        3,
        30,
        0,
    ),
    "diff": (f"diff {QUEENS_PAIR} -n {{size}}", 6, 12, 1),
    "diff with a symmetry": (f"diff {SYMMETRY_BREAKING} -n {{size}}", 8, 11, 1),
    "explain": ("explain {models}/queens.mzn -D n={size} --assume q[1]=1,q[2]=2", 8, 80, 0),
    "show": ("show {size} --limit 1", 8, 100, 0),
    "tree": ("tree {size}", 6, 11, 0),
    "convert": ("convert {size} --to cnf", 8, 80, 0),
}


@pytest.fixture
def measure_command(measure, cli, root, tmp_path):
    """Time a command. Each run gets a new {output} path."""
    run_indices = count()

    def measure_template(template, exits=0, rounds=1, **fields):
        def run_command():
            paths = {"models": root / "examples/models", "output": tmp_path / f"output{next(run_indices)}"}
            return cli(*(word.format(**paths, **fields) for word in shlex.split(template)), exits=exits)

        assert measure(run_command, rounds=rounds).stdout

    return measure_template


@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("scale", ["small", "large"])
@pytest.mark.parametrize("name", COMMANDS)
def test_command(benchmark, measure_command, name, scale):
    template, small_size, large_size, exit_code = COMMANDS[name]
    benchmark.group = f"{scale} commands"
    size, rounds = (small_size, 2) if scale == "small" else (large_size, 1)
    measure_command(template, exit_code, rounds, size=size)


@pytest.mark.parametrize("command", ["--help", "problems", "solvers"])
def test_listing(measure_command, command):
    measure_command(command, rounds=3)


def test_new(measure, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = (f"solver{index}" for index in count())
    assert measure(lambda: cli("new", next(names))).stdout
