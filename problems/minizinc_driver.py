"""Find and run the `minizinc` program, for the reader of .mzn files and for the solvers that use it."""

import codecs
import json
import re
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError
from .file_io import COMPRESSIONS, read_bytes
from .provenance import Source
from .subprocess_runner import ProcessRun, read_process_output, stream_process_lines

INSTALL_HINT = "install it with `apt install minizinc` or `brew install minizinc`, or from minizinc.org"
MAX_MESSAGE_LENGTH = 600
# Every flattening of a model must draw the same random data. With a small seed, the first draw is near its minimum.
FLATTENING_SEED = "123456789"

_installation_outputs: dict[tuple[Path, int, str], str] = {}


class MiniZincError(RuntimeError):
    """MiniZinc exited with an error. The message is its stderr, on one line."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr

    @property
    def is_rejection(self) -> bool:
        """Return whether MiniZinc diagnosed an error in its input, as opposed to crashing."""
        return "Error:" in self.stderr and not re.search(r"internal error|out of memory", self.stderr)


class MiniZincDriver:
    def __init__(self, command: str = "minizinc") -> None:
        executable = shutil.which(Path(command).expanduser())
        if executable is None:
            location = "is not on PATH" if command == "minizinc" else f"is not at {command}"
            raise InputError(f"the minizinc program {location}: {INSTALL_HINT}")
        self.path = Path(executable).absolute()

    def read_version(self) -> str:
        match = re.search(r"version (\d[\w.]*)", self._query_installation("--version"))
        if match is None:
            raise MiniZincError(f"{self.path} --version printed no MiniZinc version")
        return f"MiniZinc {match[1]}"

    def find_stdlib_directory(self) -> Path:
        """Return the directory that contains `std` and the solver libraries."""
        return Path(json.loads(self._query_installation("--config-dirs"))["mznStdlibDir"]).resolve()

    def read_output(self, *arguments: str | Path) -> str:
        with self._check_run(arguments) as run:
            return read_process_output(run)

    def collect_warnings(self, *arguments: str | Path) -> str:
        """Run the program with `arguments`, and return its stderr."""
        with self._check_run(arguments) as run:
            read_process_output(run)
        return run.stderr

    def stream_lines(self, *arguments: str | Path) -> Generator[bytes]:
        """Yield the lines of stdout. Closing the generator kills the process tree."""
        with self._check_run(arguments) as run:
            yield from stream_process_lines(run)

    def _query_installation(self, option: str) -> str:
        """Return the output of `option`, which is the same for every model of a suite."""
        key = self.path, self.path.stat().st_mtime_ns, option
        if key not in _installation_outputs:
            _installation_outputs[key] = self.read_output(option)
        return _installation_outputs[key]

    @contextmanager
    def _check_run(self, arguments: tuple[str | Path, ...]) -> Generator[ProcessRun]:
        """Provide a run for the caller to execute. Raise MiniZincError if it cannot start, or exits with an error."""
        run = ProcessRun([self.path, *arguments], stderr_mode="capture")
        try:
            yield run
        except (OSError, ValueError) as error:
            raise MiniZincError(f"cannot run {self.path}: {error}") from None
        if run.exit_code:
            message = _summarise_stderr(run.stderr) or f"minizinc ended with status {run.exit_code}"
            raise MiniZincError(message, run.stderr)


def build_input_arguments(source: Source, temporary_directory: Path) -> list[str | Path]:
    """Return the arguments for the model, data and parameters of `source`. Copies go in `temporary_directory`."""
    assert source.path is not None
    files = [
        _prepare_input_file(path, temporary_directory / f"file{index}")
        for index, path in enumerate((source.path, *source.data))
    ]
    defines = [*source.defines, *([] if source.n is None else [("n", source.n)])]
    assignments = (word for name, value in defines for word in ("-D", f"{name} = {value};"))
    includes = (
        ["-I", source.path.expanduser().absolute().parent]
        if files[0].is_relative_to(temporary_directory)
        else []
    )
    return [*files, *includes, *assignments, "--random-seed", FLATTENING_SEED]


def _prepare_input_file(path: Path, copy_directory: Path) -> Path:
    """Return `path`, or a normalised copy in `copy_directory` if MiniZinc cannot read the file.

    That is if it is compressed, or has a byte order mark, bare CR line endings or an upper-case suffix.
    """
    content = read_bytes(path)
    normalised_content = re.sub(rb"\r(?!\n)", b"\n", content.removeprefix(codecs.BOM_UTF8))
    uncompressed_path = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    name = uncompressed_path.stem + uncompressed_path.suffix.lower()
    if name == path.name and normalised_content == content:
        return path.expanduser().absolute()
    copy_directory.mkdir(exist_ok=True)
    (copy_directory / name).write_bytes(normalised_content)
    return copy_directory / name


def _summarise_stderr(stderr: str) -> str:
    """Return `stderr` on one line, without the warnings and the source line that MiniZinc quotes and underlines."""
    stderr = re.sub(r"(?m)^Warning:.*\n(?:.+\n)*?(?=\n|Error|Warning)", "", stderr)
    stderr = re.sub(r"(?m)^.*\n\s*\^+\s*$", "", stderr)
    return " ".join(stderr.split())[:MAX_MESSAGE_LENGTH]
