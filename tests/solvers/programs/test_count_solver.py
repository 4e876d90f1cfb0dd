import pytest

from crosscount.harness import Program, check
from crosscount.solvers.programs import ProgramFailed
from crosscount.solvers.programs.count_solver import parse_count
from crosscount.solvers.specs.options import parse_options


@pytest.mark.parametrize("output", ["92", "92\r\n", "Enter N: Solutions: 92.\n", "count-92"])
def test_one_number_is_the_count(output):
    assert parse_count(output, None) == 92


@pytest.mark.parametrize("output", ["", "N=8: 92", "92.5", "9.2e1", "14,200"])
def test_ambiguous_output_is_quoted_and_never_guessed(output):
    with pytest.raises(ProgramFailed, match=repr(output)):
        parse_count(output, None)


def test_pattern_captures_the_count():
    assert parse_count("N=8\r\ntotal 92\r\n", r"total (\d+)$") == 92


def test_options_are_json_or_else_text():
    assert parse_options('a=1,b=[1,2],c=x y,d="p,q",e=1st') == {
        "a": 1,
        "b": [1, 2],
        "c": "x y",
        "d": "p,q",
        "e": "1st",
    }


@pytest.mark.needs("c++")
@pytest.mark.integration
def test_examples_are_accepted_and_only_their_memory_is_measured(root, cli):
    programs = [
        word
        for name in ("board_copy", "column_array")
        for word in ("--program", root / f"examples/programs/{name}.cpp")
    ]
    assert cli("check", *programs, "-n", "1..8", "--memory", "10M").stdout.count(": accepted") == 2


@pytest.mark.needs("cc")
@pytest.mark.parametrize(
    ("body", "verdict", "exits"),
    [
        ("k[5] = 5;", "not accepted: wrong at N=5", 1),
        ("while (n > 4) {}", "not accepted: too slow at N=5", 3),
        (
            "volatile char *p = malloc(1 << 26); for (int i = 0; n > 4 && i < 1 << 26; i += 4096) p[i] = 1;",
            "too large at N=5",
            3,
        ),
        ("if (n > 4) abort();", "crashed at N=5", 1),
        ('while (n > 4) puts("y");', "cut off", 1),
        ("oops", "oops", 1),
    ],
)
@pytest.mark.integration
def test_verdict_names_the_first_failure(cli, write, body, verdict, exits):
    head = "#include <stdio.h>\n#include <stdlib.h>\n"
    head += 'int main() { volatile int n; int k[] = {1,1,0,0,2,10,4}; scanf("%d", &n);'
    write("main.c", f'{head} {body} printf("%d", k[n]); }}')
    limits = "--timeout", 1 if "too slow" in verdict else 30, "--memory", "32M"
    assert verdict in cli("check", "--program", "main.c", "-n", "1..6", *limits, exits=exits).stdout


@pytest.mark.needs("javac")
@pytest.mark.integration
def test_java_and_python_sources(write):
    write(
        "a b.java",
        "public class Main { public static void main(String[] a) { System.out.print(a[0].length() + 1); } }",
    )
    write("a b.py", "print('Answer:', int(input()) - 2)")
    assert check(4, [Program("'a b.java' {n}"), Program("a b.py")]).verdict == "agree"


@pytest.mark.integration
def test_no_shell_is_involved(tmp_path):
    assert check(4, Program("echo 2; touch made")).verdict == "agree"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("n", "output", "count"),
    [
        (2, "No solution for N=2", 0),
        (3, "There are no valid solutions on a 3x3 board.", 0),
        (3, "Solution does not exist", 0),
        (1, "Enter N: 1", 1),
        (1, "Solutions: 1", 1),
        (1, "N=1: 1", 1),
        (2, "N = 2: impossible", None),
        (2, "Keine Lösung für n=2", None),
        (3, "3 queens cannot be placed", None),
    ],
)
def test_an_echo_of_n_is_not_the_count(n, output, count):
    if count is None:
        with pytest.raises(ProgramFailed, match="no number"):
            parse_count(output, None, n)
    else:
        assert parse_count(output, None, n) == count


@pytest.mark.parametrize(
    ("script", "status", "witness_kind"),
    [
        ("echo total 92", "wrong", "miscount"),
        ("echo total 92; exit 3", "crashed", None),
        ("echo total 92; sleep 9", "timeout", None),
    ],
)
@pytest.mark.integration
def test_failed_program_output_is_quoted(script, status, witness_kind):
    result = check(1, Program(["sh", "-c", script]), timeout=1 if status == "timeout" else 30).results[0]
    assert (result.status, "total 92" in result.detail) == (status, True)
    assert (result.witness and result.witness.kind) == witness_kind
