"""Which solvers the charts draw, and the colour and the shape of each."""

import colorsys
from collections.abc import Iterator
from itertools import count, cycle
from typing import NamedTuple

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ...harness.results import FAILURE_STATUSES, LIMIT_STATUSES
from ..content.formatting import abbreviate_names, escape_controls
from ..content.variants import flatten_variants

# Okabe and Ito's six for colour-blind readers come first. All show on both light and dark pages.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#8a5cf0", "#a3b018", "#96684a", "#e8267f", "#19c9b7", "#66788f"),
)
GREY = "#8c8c8c"
GOLDEN_ANGLE = 0.381966  # of the colour wheel: successive hues never coincide
# Paths within ±1, which both Vega and the page's checkboxes draw.
SHAPES = (
    "M-1,0A1,1 0 1 0 1,0A1,1 0 1 0 -1,0Z",
    "M-.9,-.9H.9V.9H-.9Z",
    "M0,-1L1,1H-1Z",
    "M0,-1L1,0L0,1L-1,0Z",
    "M0,1L1,-1H-1Z",
    "M1,0L-1,1V-1Z",
    "M-1,0L1,1V-1Z",
)
CROSS = "M-1,-1L1,1M-1,1L1,-1"
BOXED_CROSS = f"{CROSS}M-1,-1H1V1H-1Z"


class Style(NamedTuple):
    name: str
    short_name: str
    colour: str
    shape: str


type Styles = dict[str, Style]
"""By the name of the line."""


def assign_styles(benchmark: Benchmark, summary: Summary) -> Styles:
    """Assign a style to each solver that is ranked, or that hit a limit in a series without a failure."""
    benchmark = flatten_variants(benchmark)
    drawn = {line.solver for line in (summary.scores or summary).ranking}
    if benchmark.is_series:
        faulty = {result.solver for result in benchmark.results if result.status in FAILURE_STATUSES}
        drawn |= {result.solver for result in benchmark.results if result.status in LIMIT_STATUSES} - faulty
    names = [solver.name for solver in benchmark.solvers if solver.name in drawn and not solver.is_reference]
    abbreviations = abbreviate_names([solver.name for solver in benchmark.solvers])
    return {
        name: Style(escape_controls(name), abbreviations[name], colour, shape)
        for name, colour, shape in zip(names, _generate_colours(), cycle(SHAPES), strict=False)
    }


def list_undrawn_solvers(benchmark: Benchmark, summary: Summary) -> list[tuple[str, str]]:
    """Return the name of each selected solver that the charts omit, with the reason."""
    benchmark = flatten_variants(benchmark)
    drawn, reasons = assign_styles(benchmark, summary), dict[str, str]()
    for result in sorted(benchmark.results, key=lambda result: result.status not in FAILURE_STATUSES):
        reasons.setdefault(result.solver, result.status)
    return [
        (solver.name, reasons.get(solver.name, "not run"))
        for solver in benchmark.solvers
        if solver.name not in drawn and not solver.is_reference
    ]


def _generate_colours() -> Iterator[str]:
    yield from COLOURS
    for index, lightness in zip(count(), cycle((0.62, 0.38, 0.5)), strict=False):
        channels = colorsys.hls_to_rgb(index * GOLDEN_ANGLE % 1, lightness, 0.6)
        yield "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
