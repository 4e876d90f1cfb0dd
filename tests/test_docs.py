"""Run the examples of the docs, and compare the results that they show.

A Python block that starts with `# name.py` is saved. Other `python`, `sh` and `console` blocks are run. A comment that
starts with a number or a tuple is the expected result of its line. A `console` command must exit with 0, or with the
code in a comment `# exit code N`, and print the lines shown in their order.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(r"```(sh|python|console)\n(?!make )(.*?)```", re.DOTALL)
LINE_WITH_RESULT = re.compile(r"^(\S.*?) +# (\d+|\([\d, ]+\))(?:,.*)?$", re.MULTILINE)
VARYING_TEXT = re.compile(r"[\d.,]+ (ns|µs|ms|s|MB|a second|runs)\b|─+|\.\.\.")
# The example of this page needs a SLURM queue.
UNTESTED_PAGES = {"clusters"}


def normalise_lines(text):
    """Return the words of each line of `text`, without times, memory sizes, run counts, rules and `...`."""
    return [line.split() for line in VARYING_TEXT.sub("", text).splitlines() if line.strip()]


def run_console_block(code, cli):
    for command, shown_output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "crosscount"
        exit_code = re.search(r"# exit code (\d)$", command)
        process = cli(*arguments, exits=int(exit_code[1]) if exit_code else 0)
        # `in` consumes the iterator, so each line must follow the previous one.
        remaining_lines = iter(normalise_lines(process.stderr + process.stdout))
        for line in normalise_lines(shown_output):
            assert line in remaining_lines, f"{' '.join(line)}\n{process.stderr}{process.stdout}"


def run_shell_block(code, cli):
    """Run a block of plain `crosscount` commands in forks, and any other in a shell."""
    if not re.fullmatch(r"(crosscount [^|<>#\n]*\n)+", code):
        subprocess.run(
            ["sh", "-ec", LINE_WITH_RESULT.sub(r'result=$(\1); test "$result" = "\2"', code)], check=True
        )
        return
    for command in code.splitlines():
        cli(*shlex.split(command)[1:])


@pytest.mark.integration
@pytest.mark.needs("c++", "minizinc", "fzn-gecode", "picosat")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CODE_BLOCK.search(page.read_text()) and page.stem not in UNTESTED_PAGES],
    ids=lambda page: page.stem,
)
def test_examples_give_the_results_shown(page, cli):
    shutil.copytree(ROOT / "examples", "examples")
    for language, code in CODE_BLOCK.findall(page.read_text()):
        if file_name := re.match(r"# (\w+\.py)\n", code):
            Path(file_name[1]).write_text(code)
        elif language == "console":
            run_console_block(code, cli)
        elif language == "sh":
            run_shell_block(code, cli)
        else:
            exec(LINE_WITH_RESULT.sub(r"assert \1 == \2", code), {"__name__": "__main__"})


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_relative_links_have_a_target(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{path}#{anchor}"
