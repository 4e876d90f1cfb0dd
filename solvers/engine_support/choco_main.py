"""A main class for Choco that prints each incumbent. Its own prints only the last, which a killed run loses."""

import shutil
import tempfile
from pathlib import Path

from ...problems.file_io import get_cache_directory
from ...problems.subprocess_runner import ProcessRun, read_process_output
from .. import sources
from .java import JAVA

MAIN_CLASS = "StreamingChoco"
_SOURCE = """
import org.chocosolver.parser.xcsp.XCSP;
import org.chocosolver.solver.search.loop.monitors.IMonitorSolution;

public class StreamingChoco {
    public static void main(String[] arguments) throws Exception {
        XCSP xcsp = new XCSP();
        if (xcsp.setUp(arguments)) {
            xcsp.createSolver();
            xcsp.buildModel();
            xcsp.configureSearch();
            xcsp.getModel().getSolver().plugMonitor(new IMonitorSolution() {
                public void onSolution() {
                    System.out.println(xcsp.parsers[0].printSolution(true));
                }
            });
            xcsp.solve();
        }
    }
}
"""


def compile_main_class(jar: Path) -> Path | None:
    """Return the cached class directory of MAIN_CLASS for `jar`, or None if it cannot be compiled or stored."""
    java_path = Path(shutil.which(JAVA[0]) or JAVA[0]).resolve()
    directory = get_cache_directory() / "choco" / sources.hash_files([], (_SOURCE, jar.name, str(java_path)))
    if directory.is_dir():
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
            source = Path(temporary_directory, f"{MAIN_CLASS}.java")
            classes = Path(temporary_directory, "classes")
            source.write_text(_SOURCE, encoding="ascii")
            # A runtime without the javac program may still have its module.
            compiler = [*JAVA, "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"]
            run = ProcessRun([*compiler, "-cp", jar, "-d", classes, source], stderr_mode="merge")
            read_process_output(run)
            if run.exit_code == 0:
                classes.rename(directory)
    except OSError:  # the cache is read-only, or another worker has just filled it
        pass
    return directory if directory.is_dir() else None
