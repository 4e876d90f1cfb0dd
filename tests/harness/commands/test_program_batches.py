import csv
import json
from pathlib import Path

import jsonschema
import pytest

from crosscount.cli.programs import parse_solver_arguments
from crosscount.harness import InputError, Note, Program, Programs, check
from crosscount.reports.documents import export
from crosscount.reports.marks import marks

CORRECT_PROGRAM = "print([1, 1, 0, 0, 2, 10][int(input())])"


def get_verdicts(outcome):
    return {grade.program.removeprefix("class/"): grade.verdict for grade in marks(outcome)}


@pytest.mark.integration
def test_every_file_gets_a_row(cli, write):
    write("class/ann/main.py", "from table import KNOWN\nprint(KNOWN[int(input())])")
    write("class/ann/table.py", "KNOWN = [1, 1, 0, 0, 2, 10]")
    write("class/=bob [1].py", "print([1, 1, 0, 0, 2, 11][int(input())])")
    write("class/cy.py", "print 2")
    write("class/di.py", "input()")
    write("class/ed.py", "print(input(), 2.5)")
    write("class/flo.py", "print(2 // (5 - int(input())))")
    write("class/gus.rb", "puts 2")
    write("class/README.md", "Week 3")
    write("class/.hidden.py", "")
    output = cli("check", "--program", "class", "-n", "4..5", "--csv", "marks.csv", exits=1).stdout
    with Path("marks.csv").open(newline="") as file:
        rows = {row["program"].removeprefix("class/"): row for row in csv.DictReader(file)}
    assert {name: (row["verdict"], row["first_failing_n"]) for name, row in rows.items()} == {
        "ann/main.py": ("accepted", ""),
        "=bob [1].py": ("wrong answer", "5"),
        "cy.py": ("compile error", ""),
        "di.py": ("wrong answer", "4"),
        "ed.py": ("unreadable output", "4"),
        "flo.py": ("crashed", "5"),
        "gus.rb": ("unsupported", ""),
        "ann/table.py": ("passed over", ""),
        "README.md": ("passed over", ""),
    }
    assert float(rows["ann/main.py"]["seconds"]) > 0 and int(rows["ann/main.py"]["peak_memory"]) > 2**20
    assert all(f"\n{name} " in output for name in rows)
    for fragment in (
        "1 of 7 accepted",
        "the answer is 11, not 10",
        "ZeroDivisionError",
        "SyntaxError",
        "a command",
    ):
        assert fragment in output


@pytest.mark.integration
def test_expanded_glob_prints_csv_to_stdout(cli, write):
    files = [write(name, CORRECT_PROGRAM) for name in ("=a.py", "b c.py", "notes.txt")]
    rows = list(csv.reader(cli("check", "--program", *files, "-n", "4", "--csv").stdout.splitlines()))
    assert [row[:2] for row in rows[1:]] == [
        ["'=a.py", "accepted"],
        ["b c.py", "accepted"],
        ["notes.txt", "passed over"],
    ]
    assert "must end in .csv" in cli("check", "--csv", "b c.py", exits=2).stderr


@pytest.mark.integration
def test_benchmark_of_a_batch_has_a_row_for_each_program(cli, write):
    for name, text in (("a.py", CORRECT_PROGRAM), ("b.py", "print 2"), ("c.py", "")):
        write(f"class/{name}", text)
    output = cli("bench", "--program", "class", "-n", "4", "--rounds", "1", "-o", "run", exits=1).stdout
    assert "1 of 3 accepted, 1 compile error, 1 wrong answer" in output
    assert "compile error" in Path("run/report.md").read_text()


def test_a_model_may_follow_a_program(write):
    write("a.py", CORRECT_PROGRAM)
    write("model.py", "import cpmpy")
    for model in ("model.py", "queens.mzn"):
        assert parse_solver_arguments([["a.py", model]], None) == ([Program("a.py")], [model])
    assert parse_solver_arguments([["cat {fzn}", "models"]], None) == ([Program("cat {fzn}")], ["models"])
    assert [spec.label for spec in parse_solver_arguments([["?.py"]], None)[0][0].expand_batch()[0]] == [
        "a.py"
    ]


@pytest.mark.parametrize(("path", "message"), [("*.rs", "nothing matches"), ("class", "there is no program")])
def test_a_batch_without_programs_is_rejected(write, path, message):
    write("class/README.md", "")
    with pytest.raises(InputError, match=message):
        check(4, Programs(path))


@pytest.mark.integration
def test_a_missing_or_broken_toolchain_affects_only_its_program(write, monkeypatch, root):
    Path(write("bin/rustc", "#!/bin/sh\necho error: no default toolchain; exit 1")).chmod(0o700)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    for name in ("a.kt", "b.rs", "c.py", "d.md"):
        write(f"class/{name}", CORRECT_PROGRAM)
    outcome = check(4, Programs("class"))
    kotlin, rust, python, _ = marks(outcome)
    assert (kotlin.verdict, rust.verdict, python.verdict) == ("unavailable", "unavailable", "accepted")
    assert "install Kotlin" in kotlin.reason and "no default toolchain" in rust.reason
    assert outcome.verdict == "inconclusive"
    schema = json.loads((root / "reports/report.schema.json").read_text())
    jsonschema.validate(json.loads(export.format_json(outcome)), schema)


@pytest.mark.integration
def test_shell_operators_get_a_hint():
    events = []
    check(4, [Program("echo 2 < input.txt"), Program(["sh", "-c", "echo 2 | cat"])], on_event=events.append)
    (hint,) = (event.text for event in events if isinstance(event, Note))
    assert "< is only an argument" in hint
    with pytest.raises(InputError, match="sh -c"):
        Program("./missing|cat")


@pytest.mark.needs("cc", "node", "rustc", "go", "kotlinc")
@pytest.mark.integration
def test_each_language(write):
    guarded_source = "#ifdef ONLINE_JUDGE\nint half(int n) { return n / 2; }\n#endif"
    write("class/c/half.c", guarded_source)
    write("class/c/half.h", "int half(int);")
    write(
        "class/c/MAIN.C",
        '#include <stdio.h>\n#include "half.h"\nint main() { int n; scanf("%d", &n); printf("%d", half(n)); }',
    )
    write(
        "class/a.js",
        "if (process.env.ONLINE_JUDGE) console.log(require('fs').readFileSync('/dev/stdin') / 2)",
    )
    write(
        "class/52. a-b.rs",
        """fn main() { let mut n = String::new(); std::io::stdin().read_line(&mut n).unwrap();
        println!("{}", n.trim().parse::<i32>().unwrap() / 2); }""",
    )
    write(
        "class/a_test.go",
        'package boj\nimport "fmt"\nfunc main() { var n int; fmt.Scan(&n); fmt.Print(n / 2) }',
    )
    write("class/9663 a.kt", "package boj\nfun main() { println(readLine()!!.toInt() / 2) }")
    write("class/bad.js", "let let")
    write("class/bad.go", "package main\nfunc main() { oops }")
    write("class/leetcode.js", "function totalNQueens(n) { return n / 2 }")
    outcome = check(4, Programs("class"))
    assert get_verdicts(outcome) == {
        **dict.fromkeys(["c/MAIN.C", "a.js", "52. a-b.rs", "a_test.go", "9663 a.kt"], "accepted"),
        **dict.fromkeys(["bad.js", "bad.go"], "compile error"),
        **dict.fromkeys(["c/half.c", "c/half.h"], "passed over"),
        "leetcode.js": "unsupported",
    }
    assert next(grade for grade in marks(outcome) if grade.program == "class/bad.go").reason.startswith(
        "bad.go:2"
    )


@pytest.mark.needs("javac", "c++")
@pytest.mark.integration
def test_java_main_class_and_leetcode_functions_are_detected(write):
    write(
        "class/Main2.java",
        """// public class Wrong
        class Helper { static final long WIDE = 1L << 40; }
        class Solution { public static class Inner {}
            public static void main(String[] a) {
                if (System.getProperty("ONLINE_JUDGE") != null)
                    System.out.print(new java.util.Scanner(System.in).nextInt() / 2); } }""",
    )
    write(
        "class/leet.java",
        """package a.b; public class Outer { class Solution {
        int totalNQueens(int n) { System.out.print(new ArrayList<>(List.of(7))); return n / 2; } } }""",
    )
    write(
        "class/leet.cpp",
        """class Solution { public: int totalNQueens(int n) { cout << 7; return vector<int>(n).size() / 2; } };
        int main() { cout << Solution().totalNQueens(8); }""",
    )
    write(
        "class/leet.py",
        """
        class Solution:
            def totalNQueens(self, n: List[int]):  # no input() here
                return pow(len(deque(range(n))) // 2, 1, 5)
        print(Solution().totalNQueens(8))
        """,
    )
    write("class/reads.py", "def totalNQueens(n): return n\nprint(totalNQueens(int(input())) // 2)")
    # With three, the header is precompiled. An earlier macro must still apply, and a second include must compile.
    include_line = "#include <bits/stdc++.h>\n"
    write("class/twice.cpp", include_line + "struct Solution { int totalNQueens(int n) { return n / 2; } };")
    write("class/macro.cpp", f'#define NDEBUG\n{include_line}int main() {{ assert(false); puts("2"); }}')
    actual = get_verdicts(check(4, Programs("class")))
    assert list(actual.values()) == ["accepted"] * 7, actual
