"""Find a solver's source files, hash them, and pack them for another machine."""

import ast
import importlib.util
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
lazy import hashlib


def hash_files(paths: Iterable[Path], extra: object = "") -> str:
    """Hash repr(`extra`) and `paths`, which are files or directories of code. A missing path is an error."""
    combined_hash = hashlib.sha256(repr(extra).encode())
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"cannot hash {path}: no such file or directory")
        for file in _list_code_files(path):
            with file.open("rb") as content:
                combined_hash.update(hashlib.file_digest(content, "sha256").digest())
    return combined_hash.hexdigest()[:20]


def find_package_paths(name: str) -> list[Path]:
    """Return the directories of the package `name`, or the file of the module `name`."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        return []
    locations = map(Path, filter(None, spec.submodule_search_locations or [spec.origin]))
    # A location may be inside a zip file, or a placeholder of an editable installation.
    return [location for location in locations if location.exists()]


def collect_local_imports(path: Path) -> list[Path]:
    """Return the Python file `path`, and every file in its directory that it imports, transitively."""
    files = [path]
    for file in files:
        for name in _iterate_imported_names(file):
            candidates = _list_code_files(path.parent / name) + _list_code_files(path.parent / f"{name}.py")
            files += [candidate for candidate in candidates if candidate not in files]
    return files


def pack_files(files: Iterable[Path], base_directory: Path) -> dict[str, bytes]:
    return {file.relative_to(base_directory).as_posix(): file.read_bytes() for file in files}


def unpack_files(files: Mapping[str, bytes], temporary_directory: Path) -> Path:
    """Write the packed `files` under `temporary_directory`, and return their base directory."""
    base_directory = temporary_directory / "sources"
    for name, content in files.items():
        (base_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (base_directory / name).write_bytes(content)
    return base_directory


def find_changed_hash(old_hashes: Mapping[str, str], new_hashes: Mapping[str, str]) -> str | None:
    """Return the first name that is in both mappings, with different hashes."""
    common_names = sorted(old_hashes.keys() & new_hashes.keys())
    return next((name for name in common_names if old_hashes[name] != new_hashes[name]), None)


def _list_code_files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.suffix in (".py", ".so"))
    return [path] if path.is_file() else []


def _iterate_imported_names(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError, ValueError:
        return  # the import reports the error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
