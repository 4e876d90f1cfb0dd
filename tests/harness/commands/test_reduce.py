import json
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from crosscount.harness import InputError, Program, Progress, ReductionError, reduce
from crosscount.problems import Compare, Instance, Linear, load_instance, maximize
from crosscount.solvers.engine_support.java import JAVA, find_bundled_jar

pytestmark = pytest.mark.integration

CHAIN_LENGTH = 30
PLUGIN = """
import itertools
from crosscount.solvers.adapters.python_constraint import PythonConstraint

RUN_NUMBERS = itertools.count()

class Faulty(PythonConstraint):
    def __init__(self, fault="", other=0):
        super().__init__()
        self.fault = fault

    def count(self, instance):
        return super().count(instance) + (self.fault == "count" and bool(find_triggers(instance)))

    def solutions(self, instance):
        triggers = find_triggers(instance)
        if triggers and self.fault == "crash":
            raise OverflowError(f"{len(instance.constraints)} constraints" if len(triggers[0].scope) > 1 else "other")
        if triggers and self.fault == "invalid":
            remaining = tuple(item for item in instance.constraints if item is not triggers[0])
            instance = instance.replace_unvalidated(constraints=remaining)
        if triggers and (self.fault == "unsatisfiable" or (self.fault == "flaky" and next(RUN_NUMBERS) % 3 == 0)):
            return
        for solution in super().solutions(instance):
            is_affected = triggers and solution[triggers[0].scope[-1]] == 1
            if is_affected and self.fault == "duplicate":
                yield solution
            if not (is_affected and self.fault == "missing"):
                yield solution

def find_triggers(instance):
    return [constraint for constraint in instance.constraints if "7*" in repr(constraint)]
"""
# It runs Gecode without the constraints that have the coefficient 7, or with a stronger bound in them.
FLATZINC_WRAPPER = """\
#!/bin/sh
for file; do :; done
sed '{}' "$file" > edited.fzn && exec fzn-gecode -a edited.fzn
"""


def build_chain(objective=None):
    """Return x0 <= x1 <= ... over 0..1, with one constraint of coefficient 7 in the middle."""
    constraints = [Compare(Linear(((a, 1), (b, -1))), "<=", 0) for a, b in pairwise(range(CHAIN_LENGTH))]
    constraints.insert(11, Compare(Linear(((20, 7), (5, 7))), "<=", 7))
    return Instance(
        "custom", CHAIN_LENGTH, [range(2)] * CHAIN_LENGTH, tuple(constraints), objective=objective
    )


def write_flatzinc_chain(write, goal="satisfy"):
    names = [f"v{index}" for index in range(CHAIN_LENGTH)]
    lines = [f"var 0..1: {name};" for name in names]
    lines.append(
        f"array [1..{len(names)}] of var int: v :: output_array([1..{len(names)}]) = [{','.join(names)}];"
    )
    lines += (f"constraint int_le({a},{b});" for a, b in pairwise(names))
    lines.insert(-9, "constraint int_lin_le([7,7],[v5,v20],7);")
    return write("chain.fzn", "\n".join([*lines, f"solve {goal};"]))


def write_executable(write, name, text):
    Path(write(name, text)).chmod(0o755)
    return f"./{name}"


def run_report(reduction):
    """Run the command of `reduction` in its directory, after moving that."""
    directory = reduction.directory.rename("moved")
    return subprocess.run(reduction.command, shell=True, cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("unsatisfiable", "false-unsatisfiability"),
        ("invalid", "invalid-solution"),
        ("duplicate", "duplicate-solution"),
        ("missing", "missing-solution"),
        ("count", "overcount"),
        ("crash", "crash"),
    ],
)
def test_each_fault_of_a_plugin_is_reduced_to_its_constraint(write, fault, symptom):
    reduction = reduce(build_chain(), f"{write('faulty.py', PLUGIN)}:fault={fault}", output="report", jobs=1)
    assert (reduction.symptom, reduction.constraint_count) == (symptom, 1)
    assert reduction.solver_run_count < 45
    (constraint,) = load_instance(reduction.file).constraints
    assert "7" in repr(constraint)
    assert (reduction.directory / "witness.json").exists() == (fault not in ("count", "crash"))
    # With one variable in its constraint, the plugin crashes with another message.
    assert reduction.variable_count == 2 if fault == "crash" else reduction.variable_count <= 2


def test_a_solver_that_only_counts_boards_gets_a_smaller_board(plugin):
    reduction = reduce(6, plugin("if n >= 4: return 99"), output="report", jobs=1)
    assert (reduction.variable_count, reduction.expected, reduction.actual) == (
        4,
        "2 solutions",
        "99 solutions",
    )


def test_an_intermittent_fault_is_reduced_and_the_options_go(write):
    solver = f"{write('faulty.py', PLUGIN)}:other=1,fault=flaky"
    reduction = reduce(build_chain(), solver, output="report", jobs=1)
    assert (reduction.constraint_count, reduction.is_intermittent) == (1, True)
    assert """faulty.py:fault="flaky"')""" in Path("report/reproduce.py").read_text()


def test_a_fault_that_the_command_does_not_show_is_no_success(write):
    write("faulty.py", PLUGIN.replace("next(RUN_NUMBERS) % 3 == 0", "next(RUN_NUMBERS)"))
    with pytest.raises(ReductionError, match="not confirmed"):
        reduce(build_chain(), "faulty.py:fault=flaky", ask="exists", output="report", jobs=1)
    assert Path("report/model.json").exists()
    assert not Path("report/README.md").exists()


@pytest.mark.needs("fzn-gecode")
@pytest.mark.parametrize(
    ("edit", "goal", "symptom", "output"),
    [
        (r"/\[7,/s/,7)/,-1)/", "satisfy", "false-unsatisfiability", "=====UNSATISFIABLE====="),
        (r"/\[7,/s/,7)/,0)/", "maximize v20", "false-optimality", "v20 = 0;"),
        (r"/\[7,/d", "satisfy", "invalid-solution", " = 1;"),
    ],
)
def test_the_report_on_flatzinc_needs_no_crosscount(write, edit, goal, symptom, output):
    wrapper = write_executable(write, "my solver", FLATZINC_WRAPPER.format(edit))
    program = Program([wrapper, "-p", "1", "{fzn}"])
    reduction = reduce(write_flatzinc_chain(write, goal), program, output="report")
    assert (reduction.symptom, reduction.constraint_count) == (symptom, 1)
    assert shlex.split(reduction.command) == [str(Path(wrapper).absolute()), "model.fzn"]
    readme = Path("report/README.md").read_text()
    assert f"    'my solver' model.fzn\n\n    Expected: {reduction.expected}" in readme
    assert "    constraint int_lin_le(" in readme and str(Path.cwd()) not in readme
    assert output in run_report(reduction).stdout


@pytest.mark.needs("minizinc", "fzn-gecode")
def test_native_reduces_the_flatzinc_of_its_engine(write, cli):
    wrapper = write_executable(write, "solver", FLATZINC_WRAPPER.format(r"/_lin_ne/s/_ne/_eq/"))
    configuration = {"id": "a.b", "name": "B", "version": "1.5", "executable": wrapper, "stdFlags": ["-a"]}
    write("faulty.msc", json.dumps(configuration).replace("./", f"{Path.cwd()}/"))
    write(
        "model.mzn",
        "array[1..n] of var 1..n: x; int: n;\nconstraint forall(i in 2..n)(x[i-1] < x[i]) /\\ x[1] + x[3] != 9;",
    )
    arguments = "model.mzn", "-D", "n=12", "-s", "native:solver=./faulty.msc"
    stdout = cli("check", *arguments, "-s", "python-constraint", exits=1).stdout
    assert f"bug report: crosscount reduce {shlex.join(arguments)}\n" in stdout
    document = cli("reduce", *arguments, "-o", "report", "--json")
    assert (document["file"], document["constraint_count"]) == ("report/model.fzn", 1)
    assert "B 1.5" in Path("report/README.md").read_text()


@pytest.mark.needs("java")
def test_chocos_false_unsatisfiability_is_reduced(write, require_solver):
    require_solver("choco")
    text = "var 3..4: x :: output_var; constraint int_lin_eq_reif([-1],[x],-3,true); solve satisfy;"
    command = [
        *JAVA,
        "-cp",
        find_bundled_jar("Choco"),
        "org.chocosolver.parser.flatzinc.ChocoFZN",
        "{fzn}",
    ]
    reduction = reduce(write("model.fzn", text), Program(command), ask="exists", output="report", jobs=1)
    assert (reduction.actual, reduction.constraint_count) == ("unsatisfiable", 1)
    assert json.loads(Path("report/witness.json").read_text()) == {"x": 3}


@pytest.mark.needs("picosat")
def test_a_cnf_is_renumbered(write):
    wrapper = write_executable(
        write, "solver", "#!/bin/sh\nawk 'NF == 4 && $1 != \"p\" { $1 = $2 } 1' $1 | picosat --all"
    )
    clauses = [*(f"-{a} {b} 0" for a, b in pairwise(range(1, 21))), "18 9 -19 0"]
    reduction = reduce(
        write("model.cnf", "\n".join(["p cnf 20 20", *clauses])), Program([wrapper, "{cnf}"]), output="r"
    )
    assert reduction.symptom == "missing-solution"
    assert reduction.file.read_text() == "p cnf 3 1\n2 1 -3 0\n"
    assert json.loads(Path("r/witness.json").read_text()) == {"x1": 0, "x2": 1, "x3": 1}


@pytest.mark.needs("minizinc")
def test_a_program_that_reads_minizinc_gets_a_standalone_report(write):
    script = "#!/bin/sh\ngrep -q '^constraint.*7 *[*]' $1 && echo 'fatal: seven' >&2 && exit 4\necho =====UNKNOWN====="
    program = Program([write_executable(write, "solver", script), "{mzn}"])
    reduction = reduce(build_chain(maximize(Linear(((3, 1),)))), program, output="report")
    assert (reduction.file.name, reduction.constraint_count) == ("model.mzn", 1)
    assert "maximize" not in reduction.file.read_text()
    assert run_report(reduction).returncode == 4


def test_an_interrupt_keeps_the_smallest_model(write):
    def interrupt_when_smaller(event):
        if isinstance(event, Progress) and "constraints 1," in event.text:
            raise KeyboardInterrupt

    solver = f"{write('faulty.py', PLUGIN)}:fault=crash"
    with pytest.raises(KeyboardInterrupt):
        reduce(build_chain(), solver, output="report", on_event=interrupt_when_smaller, jobs=1)
    assert len(load_instance("report/model.json").constraints) == 1
    assert shlex.quote(sys.executable) in Path("report/reproduce.sh").read_text()


def test_a_correct_solver_gets_no_report(cli):
    assert cli("reduce", 5, "-s", "bitmask", "-o", "report", "--json", exits=3)["file"] is None
    assert not Path("report").exists()


def test_a_solver_without_an_answer_is_noted(write):
    events, model = [], write("model.fzn", "var 1..2: a; solve satisfy;")
    program = Program(["sh", "-c", "echo =====UNKNOWN=====", "{fzn}"])
    assert reduce(model, program, ask="exists", output="report", on_event=events.append) is None
    assert "gives no answer for model.fzn" in events[-1].text


def test_a_malformed_model_is_no_crash(write):
    model = write("model.fzn", "var 1..2: a; constraint int_le(a); solve satisfy;")
    with pytest.raises(InputError, match="expected 2 arguments"):
        reduce(model, Program("false {fzn}"), output="report")


@pytest.mark.parametrize(("output", "message"), [("report", "is not empty"), ("report/notes", "is a file")])
def test_a_users_files_are_never_overwritten(write, output, message):
    write("report/notes", "mine")
    with pytest.raises(InputError, match=message):
        reduce(4, "bitmask", output=output)
    assert Path("report/notes").read_text() == "mine"
