"""Find and hash the code that a solver runs, so that stored results of different builds are not mixed."""

import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
lazy import subprocess

from . import sources

_CODE_SUFFIX = re.compile(
    r"\.(c|cc|class|[ch]pp|cxx|dylib|go|h|jar|java|jl|[cm]?js|kt|lua|php|p[lm]|py|r[bs]?|sh|so|ts|wasm)"
)
_IMPLICIT_NAMES = {b"__init__", b"index", b"mod"}  # the files that importing a directory loads
_STDLIB = Path(sysconfig.get_path("stdlib"))
_SYSTEM_DIRECTORIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", _STDLIB, _STDLIB.resolve())
_BUNDLED_LIBRARY_DIRECTORY = _STDLIB.resolve().parent  # conda installs its OpenSSL, SQLite and so on here
_INTERNAL_DIRECTORIES = [
    directory
    for layer in ("harness", "solvers", "problems")
    for directory in sources.find_package_paths(f"crosscount.{layer}")
]


class LoadedCode:
    """The modules and shared libraries that this process loads from now on, and the files that they reference."""

    def __init__(self) -> None:
        self._visited_names = {name for name, _ in _iterate_loaded_files()}
        self._hashes: dict[str, str] = {}

    def compute_hashes(self) -> dict[str, str]:
        """Return the hashes by name. Each is computed once, so a later edit is not mistaken for the loaded code."""
        for name, path in _iterate_loaded_files():
            if name not in self._visited_names:
                self._visited_names.add(name)
                if _is_installed(path):
                    self._hashes[name] = _hash_existing_files([path])
                elif not is_internal_path(path) and not _is_system(path):
                    self._hashes[name] = _hash_existing_files(collect_referenced_files([path]))
        return dict(self._hashes)


def is_internal_path(path: Path) -> bool:
    """Return whether `path` is part of the crosscount code that a worker runs."""
    return any(map(path.is_relative_to, _INTERNAL_DIRECTORIES))


def collect_referenced_files(files: Iterable[Path], command: str = "") -> list[Path]:
    """Return `files`, and the neighbouring code files that they or `command` reference, transitively.

    In any language, an import, an include, a class and a library all appear as a file's name in the text.
    """
    command_files = _iterate_referenced_files(command.encode(errors="replace"), Path.cwd())
    dependencies = list(dict.fromkeys([*files, *command_files]))
    for file in dependencies:
        with suppress(OSError):
            references = dict.fromkeys(_iterate_referenced_files(file.read_bytes(), file.parent))
            dependencies += [reference for reference in references if reference not in dependencies]
    return dependencies


def list_linked_libraries(program: Path) -> list[Path]:
    """Return the shared libraries that `program` links to, except the system's."""
    with suppress(OSError):
        output = subprocess.run(["ldd", program], capture_output=True, text=True, errors="replace").stdout
        libraries = map(Path, re.findall(r"^\s*(?:\S+ => )?(.*/.*) \(0x", output, re.MULTILINE))
        return [library for library in libraries if not _is_system(library)]
    return []


def _hash_existing_files(paths: Iterable[Path]) -> str:
    """Skip missing `paths`: a loaded file may have been deleted, or be inside a zip file."""
    return sources.hash_files(filter(Path.exists, paths))


def _iterate_referenced_files(text: bytes, base_directory: Path) -> Iterator[Path]:
    words = {*re.findall(rb"\w+", text), *re.findall(rb"[\w-]+", text)}
    directories = [base_directory]
    if b"../" in text:
        directories.append(base_directory.parent)
    for directory in directories:
        implicit_names = () if directory in (base_directory, base_directory.parent) else _IMPLICIT_NAMES
        with suppress(OSError):
            for entry in sorted(directory.iterdir()):
                stem = entry.name.encode(errors="replace").partition(b".")[0]
                if stem in words or stem.removeprefix(b"lib") in words or stem in implicit_names:
                    if entry.is_dir() and not entry.is_symlink():
                        directories.append(entry)
                    elif entry.is_file() and _is_code(entry):
                        yield entry


def _is_code(file: Path) -> bool:
    return bool(
        any(map(_CODE_SUFFIX.fullmatch, file.suffixes)) or (not file.suffix and file.stat().st_mode & 0o100)
    )


def _iterate_loaded_files() -> Iterator[tuple[str, Path]]:
    modules = {
        file: name
        for name, module in sys.modules.copy().items()
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
    }
    yield from ((name, Path(file)) for file, name in modules.items())
    with suppress(OSError):
        maps = Path("/proc/self/maps").read_text(errors="surrogateescape")
        executable_files = set(re.findall(r"^\S+ ..x. \S+ \S+ \S+ +(/.*)$", maps, re.MULTILINE))
        for file in sorted(executable_files - modules.keys()):
            yield Path(file).name.removesuffix(" (deleted)"), Path(file)


def _is_installed(path: Path) -> bool:
    is_packaged = any(part.endswith("-packages") for part in path.parts)
    is_bundled = path.parent == _BUNDLED_LIBRARY_DIRECTORY and not _is_system(path)
    return (is_packaged or is_bundled) and not is_internal_path(path)


def _is_system(path: Path) -> bool:
    return any(map(path.is_relative_to, _SYSTEM_DIRECTORIES))
