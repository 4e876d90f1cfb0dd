"""Time the counting of a directory of MiniZinc and XCSP3 models against Gecode, ACE, Choco and CP-SAT, on one core.

A time is the search alone: each peer's own figure, without start-up, flattening or printing. A peer reads the original
file if it can, and otherwise crosscount's translation. `count` is the portfolio of plain `count -j 1`, with its
imports and kernels loaded. It prints a Markdown table, and exits 1 if a count is disputed.
"""

import argparse
import math
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from crosscount.harness import count
from crosscount.harness.cases.discovery import find_models
from crosscount.harness.isolation.gc_thresholds import raise_gc_thresholds
from crosscount.problems import InputError, formats
from crosscount.problems.file_io import read_model_text
from crosscount.problems.formats.minizinc.solver_input import iterate_items
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.cpsat import CpSat
from crosscount.solvers.adapters.minizinc import MiniZinc
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.cdcl import Cdcl
from crosscount.solvers.engine_support.java import JAVA, find_bundled_jar
from crosscount.solvers.runtime.clock import clock
from crosscount.solvers.sweep import Sweep

PEERS = "Gecode", "ACE", "Choco", "CP-SAT"
OWN_SOLVERS = "backtracking", "count"
JAVA_STARTUP_SECONDS = 2  # allowed to Java beside the limit
MAX_SECONDS = 25  # for OWN_SOLVERS, and for a peer that must confirm their count
FORK = multiprocessing.get_context("fork")
OUTPUT = re.compile(
    r"(?:var (bool)|var [^:]+): (\w+)((?:\s*::[^:;=]+)*?)\s*::\s*output_(?:var|array\([^)]*\))"
)


class Run(NamedTuple):
    count: int | None
    seconds: float
    """With no count, the limit, or infinite where it failed."""


FAILED, WRONG = Run(None, math.inf), Run(None, math.inf)


class Model:
    def __init__(self, entry, directory, libraries):
        self.entry, self.directory, self.libraries = entry, Path(directory), libraries
        self.is_minizinc = entry.model.suffix == ".mzn"

    @cached_property
    def instance(self):
        return formats.read(Source(self.entry.model, self.entry.data))

    def run(self, solver, limit):
        try:
            if solver == "count":
                return self._run_portfolio(limit)
            if solver in ("backtracking", "CP-SAT"):
                return self._run_built_in(
                    Backtracking() if solver == "backtracking" else CpSat("textbook"), limit
                )
            return getattr(self, f"run_{solver.lower()}")(limit)
        except subprocess.TimeoutExpired:
            return Run(None, limit)
        except (subprocess.CalledProcessError, InputError) as error:
            print(f"{self.entry.label}: {solver}: {error}", file=sys.stderr)
            return FAILED

    def run_gecode(self, limit):
        path = self._flatten_model("gecode")
        path.write_text(remove_output_annotations(path.read_text()))
        output = self._run_command(["fzn-gecode", "-a", "-s", path], limit)
        return parse_run(
            output, r"(?:==========|UNSATISFIABLE)[\s\S]*solutions=(\d+)", r"solveTime=([\d.e-]+)"
        )

    def run_ace(self, limit):
        command = [
            *JAVA,
            "-jar",
            find_bundled_jar("ACE"),
            self._xcsp3,
            "-s=all",
            "-npc",
            "-v=0",
            "-rov=false",
        ]
        output = self._run_command(command, limit).replace(",", "")
        if "s UNSATISFIABLE" in output:
            output += "d FOUND SOLUTIONS 0\nd COMPLETE EXPLORATION"
        return parse_run(output, r"FOUND SOLUTIONS +(\d+)[\s\S]*d COMPLETE", r"stop:.*\n *wck:([\d.]+)")

    def run_choco(self, limit):
        parser = "flatzinc.ChocoFZN" if self.is_minizinc else "xcsp.ChocoXCSP"
        command = [*JAVA, "-cp", find_bundled_jar("Choco"), f"org.chocosolver.parser.{parser}"]
        options = "-a", "-p", "1", "-lvl", "SILENT"
        if self.is_minizinc:
            output = self._run_command([*command, self._flatten_model("choco"), *options, "-stasol"], limit)
            return parse_run(output, r"solutions=(\d+)", r"solveTime=([\d.]+)")
        output = self._run_command([*command, self._xcsp3, *options, "-csv"], limit)
        return parse_run(output, r"T;(\d+);", r"T;\d+;[\d.]+;([\d.]+);")

    def _run_built_in(self, solver, limit):
        solver.warm_up()
        if not solver.supports(self.instance):  # which also lowers it
            return FAILED
        return count_in_child(partial(solver.count, self.instance), limit)

    def _run_portfolio(self, limit):
        for solver in (Backtracking(), Sweep(), Cdcl()):
            solver.warm_up()
            solver.takes.clear_cache()
        return count_in_child(partial(count, instance=self.instance, jobs=1), limit)

    @cached_property
    def _xcsp3(self):
        path = self.directory / "model.xml"
        text = (
            formats.serialize_instance(self.instance, "xcsp3")
            if self.is_minizinc
            else read_model_text(self.entry.model)
        )
        path.write_text(text)
        return path

    def _flatten_model(self, peer):
        files, path = [self.entry.model, *self.entry.data], self.directory / f"{peer}.fzn"
        if not self.is_minizinc:
            files = [self.directory / "model.mzn"]
            files[0].write_text(
                "\n".join(iterate_items(MiniZinc.takes.lower_model(self.instance).instance, "dom_w_deg"))
            )
        library = ["-I", self.libraries[peer]] if self.libraries[peer] else []
        command = [
            "minizinc",
            "-c",
            "-G",
            "std",
            *library,
            "--output-mode",
            "dzn",
            "-O-",
            "--fzn",
            path,
            *files,
        ]
        subprocess.run(command, capture_output=True, check=True)
        return path

    def _run_command(self, command, limit):
        """Run `command` and return the last megabyte of its output."""
        with tempfile.TemporaryFile() as output_file:
            timeout = limit + JAVA_STARTUP_SECONDS if command[0] == "java" else limit
            subprocess.run(command, stdout=output_file, stderr=output_file, timeout=timeout, check=True)
            output_file.seek(max(output_file.tell() - 1_000_000, 0))
            return output_file.read().decode(errors="replace")


def remove_output_annotations(flatzinc):
    """Gecode counts what it prints or is told to search, so the output goes last in the search, as by default."""
    phases = [
        f"{'bool' if is_bool else 'int'}_search({name if is_array else f'[{name}]'},afc_size_max,indomain_min,complete)"
        for line in flatzinc.splitlines()
        for is_bool, name, _ in OUTPUT.findall(line)
        for is_array in [line.startswith("array")]
    ]
    without_output = re.sub(r"::\s*output_(var|array\([^)]*\))", "", flatzinc)
    return re.sub(r"\s*satisfy;\s*$", f" :: seq_search([{','.join(phases)}]) satisfy;\n", without_output)


def parse_run(output, count_pattern, seconds_pattern):
    counts, times = re.findall(count_pattern, output), re.findall(seconds_pattern, output)
    return Run(int(counts[-1]), float(times[-1])) if counts and times else FAILED


def count_in_child(count_solutions, limit):
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def send_run():
        start = clock()
        sender.send(Run(int(count_solutions()), clock() - start))

    child = FORK.Process(target=send_run)
    child.start()
    sender.close()
    try:
        with suppress(EOFError):
            return receiver.recv() if receiver.poll(limit) else Run(None, limit)
        return FAILED
    finally:
        child.kill()
        child.join()


def compare_solvers(entry, libraries, limit):
    """Return the run of each of PEERS and OWN_SOLVERS, by name, and the count that a peer and one of ours agree on."""
    with tempfile.TemporaryDirectory() as directory:
        model = Model(entry, directory, libraries)
        runs = {solver: model.run(solver, MAX_SECONDS) for solver in OWN_SOLVERS}
        own_counts = {run.count for run in runs.values()} - {None}
        runs |= {peer: model.run(peer, limit) for peer in PEERS}
        for peer in PEERS:
            is_confirmed = any(runs[other].count in own_counts for other in PEERS)
            if own_counts and not is_confirmed and runs[peer] == Run(None, limit):
                runs[peer] = model.run(peer, MAX_SECONDS)
    return runs, next((runs[peer].count for peer in PEERS if runs[peer].count in own_counts), None)


def initialise_worker(free_cores):
    os.sched_setaffinity(0, [free_cores.get()])
    raise_gc_thresholds()


def iterate_comparisons(entries, libraries, limit, job_count):
    """Yield each of `entries` with its result of `compare_solvers` as it finishes. Each job has one core."""
    free_cores, cores = FORK.SimpleQueue(), sorted(os.sched_getaffinity(0))[-job_count:]
    for core in cores:
        free_cores.put(core)
    with ProcessPoolExecutor(len(cores), FORK, initialise_worker, (free_cores,)) as pool:
        futures = {pool.submit(compare_solvers, entry, libraries, limit): entry for entry in entries}
        for future in as_completed(futures):
            yield futures[future], *future.result()


def format_run(run):
    if run.seconds == math.inf:
        return "wrong" if run is WRONG else "fails"
    return f">{run.seconds:.3g}" if run.count is None else f"{run.seconds:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument(
        "--timeout", type=float, default=10, help="seconds; a run that times out is scored with this time"
    )
    parser.add_argument("--jobs", type=int, default=1, help="the number of models that run at once")
    for peer in ("gecode", "choco"):
        parser.add_argument(
            f"--{peer}-library", type=Path, help="its directory of MiniZinc's global constraints"
        )
    options = parser.parse_args()
    libraries = {"gecode": options.gecode_library, "choco": options.choco_library}
    columns = "model", "solutions", *PEERS, "`backtracking`", "`count -j 1`", "over the fastest"
    print(f"| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}", flush=True)
    ratios, is_disputed = defaultdict(list), False
    entries = find_models(options.models).entries
    for entry, runs, confirmed_count in iterate_comparisons(
        entries, libraries, options.timeout, options.jobs
    ):
        counts = {run.count for run in runs.values()} - {None}
        is_disputed |= len(counts) > 1
        if confirmed_count is not None:
            runs |= {
                solver: WRONG for solver, run in runs.items() if run.count not in (None, confirmed_count)
            }
        times = {peer: runs[peer].seconds for peer in PEERS}
        times["the fastest"] = min(times.values())
        for (peer, seconds), solver in product(times.items(), OWN_SOLVERS):
            if seconds < math.inf:
                ratios[solver, peer].append(seconds / min(runs[solver].seconds, MAX_SECONDS))
        cells = (
            entry.label,
            " or ".join(map(str, counts)),
            *(format_run(runs[solver]) for solver in (*PEERS, *OWN_SOLVERS)),
        )
        print(f"| {' | '.join(cells)} | {times['the fastest'] / runs['count'].seconds:.3g}× |", flush=True)
    print()
    for (solver, peer), values in sorted(ratios.items()):
        print(f"- {solver} over {peer}: {geometric_mean(values):.3g}× as a geometric mean of {len(values)}")
    return is_disputed


if __name__ == "__main__":
    sys.exit(main())
