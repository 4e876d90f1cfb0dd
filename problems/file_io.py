"""Read and write a user's text file, and list a directory."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from .errors import FilePath, InputError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".lzma": "lzma", ".zst": "compression.zstd"}
MAX_MODEL_BYTES = 500_000_000
_CHUNK_CHARACTERS = 1 << 20
_GENERATED_DIRECTORIES = ("__pycache__", "__MACOSX", "node_modules")


def read_bytes(path: FilePath, max_bytes: int = MAX_MODEL_BYTES) -> bytes:
    """Return the decompressed content of `path`. Raise InputError if it exceeds `max_bytes`."""
    with _open_decompressed(path) as file:
        content = file.read(max_bytes + 1)
    _check_size(path, len(content), max_bytes)
    return content


def read_model_text(path: FilePath) -> str:
    """Decode `path` as UTF-8, with universal newlines.

    Invalid bytes are replaced: they are harmless in a comment and an error elsewhere.
    """
    content = read_bytes(path)
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    return TextIOWrapper(BytesIO(content), "utf-8-sig", "replace").read()


def iterate_model_lines(path: FilePath) -> Generator[tuple[int, str]]:
    """Yield the line number and the stripped text of each non-blank line of `path`, one chunk in memory at a time."""
    size, line_number = 0, 1
    with _open_decompressed(path) as file, TextIOWrapper(file, "utf-8-sig", "replace") as text:
        while chunk := text.read(_CHUNK_CHARACTERS) + text.readline(MAX_MODEL_BYTES):
            size += len(chunk)
            _check_size(path, size, MAX_MODEL_BYTES)
            if "\0" in chunk:
                raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
            for offset, line in enumerate(chunk.rstrip().split("\n")):
                if stripped := line.strip():
                    yield line_number + offset, stripped
            line_number += chunk.count("\n")


def strip_compression_suffix(path: FilePath) -> Path:
    """Return `path` without a suffix such as .gz."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


@contextmanager
def _open_decompressed(path: FilePath) -> Generator[BinaryIO]:
    path = Path(path).expanduser()
    compression = COMPRESSIONS.get(path.suffix.lower())
    try:
        with import_module(compression).open(path) if compression else path.open("rb") as file:
            yield file
    except InputError, MemoryError:
        raise
    except Exception as error:  # each kind of compression has errors of its own
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _check_size(path: FilePath, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        qualifier = ", expanded" if Path(path).suffix.lower() in COMPRESSIONS else ""
        raise InputError(f"{path} is too large: the limit is {max_bytes:,} bytes{qualifier}")


def read_text(path: FilePath, max_characters: int) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(max_characters + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    if len(text) > max_characters:
        raise InputError(f"{path} is too large: the limit is {max_characters:,} characters")
    return text


def write_text(path: FilePath, text: str) -> Path:
    """Write `text` to `path`. On failure, a regular file keeps its previous content."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_text(text, encoding="utf-8")
        else:
            write_atomically(path.resolve(), text.encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def write_atomically(path: Path, content: bytes) -> None:
    temporary_path = path.with_name(f".crosscount-{os.urandom(6).hex()}")
    try:
        with temporary_path.open("xb") as file:
            with suppress(FileNotFoundError):
                temporary_path.chmod(path.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def get_cache_directory() -> Path:
    """Return the directory for data that can be recomputed. It may be missing or read-only."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "crosscount")


def iterate_files_recursively(root: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield the files under `root` in natural order, except hidden files and the output directories of `bench`."""
    visited = set()
    for directory, subdirectories, names in os.walk(root, onerror=on_error, followlinks=True):
        if os.path.realpath(directory) in visited or "run.sqlite" in names:
            subdirectories.clear()
            continue
        visited.add(os.path.realpath(directory))
        subdirectories[:] = _sort_visible_names(subdirectories)
        files = (Path(directory, name) for name in _sort_visible_names(names))
        yield from (file for file in files if not _is_pipe(file))


def _is_pipe(file: Path) -> bool:
    with suppress(OSError):  # reading the file reports the error
        return file.is_fifo()
    return False


def _sort_visible_names(names: Sequence[str]) -> list[str]:
    visible = [
        name for name in sorted(names) if not name.startswith(".") and name not in _GENERATED_DIRECTORIES
    ]
    return sorted(visible, key=lambda name: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name))
