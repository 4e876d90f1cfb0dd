import shutil
import subprocess
from pathlib import Path

import pytest

from crosscount.harness.results import Status
from crosscount.reports import render
from crosscount.reports.documents.latex import escape_latex

SPECIAL_NAMES = [
    r"\undefined{a}_$1&50%#~^^5c",
    "[x]*",
    "(y)--'z'",
    "café 模型 ő\n",
    "a_very_long_name:[x],y=(1)",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\input{a_b}", r"\textbackslash{}input\{a\_b\}"),
        ("50% & $1 #2", r"50\% \& \$1 \#2"),
        ("--seed", "-{}-seed"),
        ("1 µs ±3%", r"1 \textmu{}s $\pm$3\%"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escape_latex(text) == expected


def test_a_large_table_is_split_without_losing_a_cell(create_benchmark):
    text = render(create_benchmark({f"s{index}": [0.5] * 40 for index in range(5)}), "latex")
    assert text.count(r"\toprule") == 1 + 2 * 2
    assert text.partition("Answers and times")[2].count("500 ms") == 5 * 40


def test_a_long_name_wraps_in_its_cell(create_benchmark):
    text = render(create_benchmark({"cpsat:num_workers=8": [0.5]}), "latex")
    assert r"& \begin{tabular}{@{}r@{}}cpsat:num\_\\workers=8\end{tabular} \\" in text


def test_a_caption_names_a_failure(create_benchmark):
    text = render(create_benchmark({"a": [0.5], "b": [Status.CRASHED]}), "latex")
    assert text.count("Verdict: disagree. “b” crashed at N=4.") == 2


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_pdflatex_compiles_special_characters(create_benchmark):
    fragment = render(create_benchmark({name: [0.5, 1e-5] for name in SPECIAL_NAMES}), "latex")
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(f"{preamble}\\begin{{document}}\n{fragment}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"], check=True, input=b"")
    assert "Overfull" not in Path("paper.log").read_text("latin-1")
