"""Every reader and writer, as a whole process, on a model of the usual size and on one ten times as large.

The model is a rising row of variables with few solutions, so that reading is most of the work.
"""

import json
import runpy

import pytest

from crosscount import harness
from crosscount.problems import formats, save_instance
from crosscount.problems.provenance import Source

SIZES = [1000, 10_000]
SCHEDULING_MODEL = r"""
int: n = {task_count}; array[1..n] of var 0..60: s;
array[1..n] of int: d = [1 + (i * 7) mod 5 | i in 1..n];
constraint forall(i in 1..n, k in 1..4, j = i + k * k where j <= n)(s[i] + d[i] <= s[j] \/ s[j] + d[j] <= s[i]);
var int: late = max(s[1], s[{task}]);
constraint late <= s[90] + 20;
solve minimize late + sum(s);
"""


def select_round_count(n):
    return 2 if n == SIZES[0] else 1


def list_pairs(n):
    return [(a, b) for a in range(n) for b in (a + 1, a + 3, a + 7) if b < n]


def join_lines(*groups):
    return "\n".join(line for group in groups for line in group) + "\n"


def build_minizinc(n):
    return (
        f"int: m = {n}; array[1..m] of var 0..1: x;\n"
        "constraint forall(a in 1..m, d in [1, 3, 7] where a + d <= m)(x[a] <= x[a + d]);\n"
    )


def build_flatzinc(n):
    return join_lines(
        (f"var 0..1: x{a} :: output_var;" for a in range(n)),
        (f"constraint int_lin_le([1,-1],[x{a},x{b}],0);" for a, b in list_pairs(n)),
        ["solve satisfy;"],
    )


def build_xcsp3(n):
    return join_lines(
        [
            f'<instance format="XCSP3" type="CSP"><variables><array id="x" size="[{n}]">0 1</array></variables>'
        ],
        ["<constraints><group><intension>le(%0,%1)</intension>"],
        (f"<args>x[{a}] x[{b}]</args>" for a, b in list_pairs(n)),
        ["</group></constraints></instance>"],
    )


def build_dimacs(n):
    return join_lines([f"p cnf {n} {len(list_pairs(n))}"], (f"-{a + 1} {b + 1} 0" for a, b in list_pairs(n)))


def build_json_flatzinc(n):
    names = [f"x{a}" for a in range(n)]
    return json.dumps(
        {
            "variables": {name: {"type": "int", "domain": [[0, 1]]} for name in names},
            "arrays": {},
            "constraints": [{"id": "int_le", "args": [names[a], names[b]]} for a, b in list_pairs(n)],
            "output": names,
            "solve": {"method": "satisfy"},
            "version": "1.0",
        }
    )


def build_cpsat_text(n):
    return join_lines(
        (f'variables {{ name: "x{a}" domain: [0, 1] }}' for a in range(n)),
        (
            f"constraints {{ linear {{ vars: [{a}, {b}] coeffs: [1, -1] domain: [-1, 0] }} }}"
            for a, b in list_pairs(n)
        ),
    )


def build_cpsat_json(n):
    constraints = [{"linear": {"vars": pair, "coeffs": [1, -1], "domain": [-1, 0]}} for pair in list_pairs(n)]
    variables = [{"name": f"x{a}", "domain": [0, 1]} for a in range(n)]
    return json.dumps({"variables": variables, "constraints": constraints})


def create_script_builder(head, statement):
    return lambda n: f"n = {n}\n{head}\nfor a, b in {list_pairs(n)}:\n    {statement}\n"


FILES = {
    "model.mzn": build_minizinc,
    "model.fzn": build_flatzinc,
    "model.fzn.json": build_json_flatzinc,
    "model.pbtxt": build_cpsat_text,
    "cpsat.json": build_cpsat_json,
    "model.xml": build_xcsp3,
    "model.cnf": build_dimacs,
    "with_ortools.py": create_script_builder(
        "from ortools.sat.python import cp_model\nm = cp_model.CpModel()\n"
        "x = [m.new_int_var(0, 1, f'x{a}') for a in range(n)]",
        "m.add(x[a] <= x[b])",
    ),
    "with_cpmpy.py": create_script_builder(
        "import cpmpy\nm, x = cpmpy.Model(), cpmpy.intvar(0, 1, shape=n)", "m += x[a] <= x[b]"
    ),
    "with_constraint.py": create_script_builder(
        "import constraint\nm = constraint.Problem()\nm.addVariables(range(n), [0, 1])",
        "m.addConstraint(lambda p, q: p <= q, (a, b))",
    ),
}


@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", FILES)
def test_reading_and_counting(benchmark, measure, cli, tmp_path, name, n):
    (tmp_path / name).write_text(FILES[name](n))
    benchmark.group = f"count {n} variables"
    assert measure(cli, "count", tmp_path / name, rounds=select_round_count(n)).stdout == f"{n + 1}\n"


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", ["model.pb", "instance.json"])
def test_reading_and_counting_a_saved_model(benchmark, measure, cli, tmp_path, name, n):
    (script := tmp_path / "model.py").write_text(FILES["with_ortools.py"](n))
    model, path = runpy.run_path(str(script))["m"], tmp_path / name
    if path.suffix == ".pb":
        model.export_to_file(str(path))
    else:
        save_instance(formats.read_object(model, Source(None)), path)
    benchmark.group = f"count {n} variables"
    assert measure(cli, "count", path, rounds=select_round_count(n)).stdout == f"{n + 1}\n"


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", ["with_ortools.py", "with_cpmpy.py", "with_constraint.py"])
def test_counting_a_library_object(benchmark, measure, tmp_path, name, n):
    (tmp_path / name).write_text(FILES[name](n))
    model = runpy.run_path(str(tmp_path / name))["m"]
    benchmark.group = f"count {n} variables"
    assert measure(harness.count, model, rounds=select_round_count(n)) == n + 1


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("format", ["json", "mzn", "xcsp3", "cnf"])
def test_converting(benchmark, measure, cli, tmp_path, format, n):
    (tmp_path / "model.fzn").write_text(build_flatzinc(n))
    benchmark.group = f"convert {n} variables"
    output = measure(
        cli, "convert", tmp_path / "model.fzn", "--to", format, rounds=select_round_count(n)
    ).stdout
    assert len(output) > len(list_pairs(n))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("command", ["check", "show", "diff", "explain"])
def test_other_commands_on_a_file(benchmark, measure, cli, tmp_path, command, n):
    (model := tmp_path / "model.cnf").write_text(build_dimacs(n))
    arguments = {
        "check": [],
        "show": ["--limit", 1],
        "diff": [model],
        "explain": ["--assume", "x[1]=1,x[99]=0"],
    }
    benchmark.group = f"other commands on {n} variables"
    assert measure(cli, command, model, *arguments[command], rounds=1).stdout


@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("task_count", [100, 1000])
def test_diff_after_a_local_change(benchmark, measure, cli, tmp_path, task_count):
    """Each task has 12 flat constraints."""
    paths = [tmp_path / "old.mzn", tmp_path / "new.mzn"]
    for path, task in zip(paths, [50, 51], strict=True):
        path.write_text(SCHEDULING_MODEL.format(task_count=task_count, task=task))
    benchmark.group = f"other commands on {10 * task_count} variables"
    assert measure(cli, "diff", *paths, exits=1, rounds=1).stdout.count("late <= s[90] + 20") == 2
