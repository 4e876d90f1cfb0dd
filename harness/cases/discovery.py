"""Find the models among files and directories, and pair each data file with its model."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...problems import InputError, formats
from ...problems.errors import FilePath
from ...problems.file_io import iterate_files_recursively, read_model_text
from ...problems.formats.board import is_queens_parameter_file
from ...problems.formats.board.csplib_parameters import LIST_PARAMETERS, has_parameter_suffix
from ...problems.formats.json import serializer
from ...solvers.specs import SkippedFile
from ..results import SkippedCase
lazy from ...problems.formats.json_detection import detect_json_format
lazy from .script_detection import get_skip_reason

AMBIGUOUS_SUFFIXES = (".txt", ".bin", ".proto")
"""In a directory, a file with such a suffix is usually not a model."""
_INCLUDE = re.compile(r'^[^\S\n]*include\s*"([^"]+)"', re.MULTILINE)


class ModelEntry(NamedTuple):
    label: str
    model: Path
    data: tuple[Path, ...] = ()
    n: int | None = None


class DiscoveredModels(NamedTuple):
    entries: list[ModelEntry]
    omitted: list[SkippedCase]
    skipped_files: list[SkippedFile]
    """The files in the directories that are neither models nor data."""


def find_models(paths: Iterable[FilePath]) -> DiscoveredModels:
    """Classify the files at `paths`. An unusable one raises InputError, or is skipped if a directory held it."""
    omitted: list[SkippedCase] = []
    files, explicit_files = _list_files(paths, omitted)
    classifier = _FileClassifier(files, explicit_files, omitted)
    for file in files:
        classifier.classify_file(file)
    models_with_data = {entry.model for entry in classifier.entries if entry.data}
    entries = [entry for entry in classifier.entries if entry.data or entry.model not in models_with_data]
    return DiscoveredModels(entries, omitted, classifier.skipped_files)


def pair_scripts_with_data(paths: Iterable[FilePath], data_paths: Iterable[FilePath]) -> DiscoveredModels:
    """Pair each script or MiniZinc model at `paths` with each other file there, and each at `data_paths`."""
    omitted: list[SkippedCase] = []
    files, explicit_files = _list_files(paths, omitted)
    models, other_paths, skipped_files = [], [], []
    for file in files:
        if file in explicit_files and (is_script_file(file) or accepts_data(file)):
            models.append(file)
        elif is_script_file(file) and (reason := get_skip_reason(file)):
            skipped_files.append(SkippedFile(str(file), reason))
        elif is_script_file(file):
            models.append(file)
        elif file.parent.name != "__pycache__":
            other_paths.append(file)
    data_files, explicit_data_files = _list_files([*other_paths, *data_paths], omitted)
    for file in (*models, *data_files):
        if (file in explicit_files or file in explicit_data_files) and not os.path.lexists(file.expanduser()):
            raise InputError(f"no such file: {file}")
    if models and not data_files:
        raise InputError(f"the script's arguments have {{data}}: give the data files after {models[-1]}")
    entries = [entry for file in data_files for entry in _pair_with_models(file, models)]
    return DiscoveredModels(entries, omitted, skipped_files)


def accepts_data(path: Path) -> bool:
    return (format := formats.get_format_by_suffix(path)) is not None and format.accepts_data


def is_script_file(path: FilePath) -> bool:
    return (format := formats.get_format_by_suffix(path)) is not None and format.is_script


def to_absolute_path(path: FilePath) -> Path:
    """Normalise `path` without following links, so that two links to one file are two cases."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


class _FileClassifier:
    def __init__(
        self, files: Sequence[Path], explicit_files: Collection[Path], omitted: list[SkippedCase]
    ) -> None:
        self.entries: list[ModelEntry] = []
        self.skipped_files: list[SkippedFile] = []
        self._explicit_files, self._omitted = explicit_files, omitted
        self._has_script = any(map(is_script_file, explicit_files))
        self._data_models = _remove_included_models(list(filter(accepts_data, files)), explicit_files)
        self._explicit_data_models = [model for model in self._data_models if model in explicit_files]
        self._models_by_directory: defaultdict[Path, list[Path]] = defaultdict(list)
        for model in self._data_models:
            self._models_by_directory[to_absolute_path(model).parent].append(model)

    def classify_file(self, file: Path) -> None:
        suffix, format = file.suffix.lower(), formats.detect_format(file)
        is_explicit = file in self._explicit_files
        if is_explicit and not os.path.lexists(file.expanduser()):
            raise InputError(f"no such file: {file}")
        if format and formats.has_json_suffix(file):
            self._add_model(file)
        elif formats.has_json_suffix(file) and suffix != ".json":
            self._reject_compressed_json(file)
        elif is_script_file(file) and not is_explicit and (reason := get_skip_reason(file)):
            self._skip_file(file, reason)
        elif suffix == ".dzn" or (suffix == ".json" and not _is_saved_instance(file)):
            self._add_data_file(file)
        elif has_parameter_suffix(file) and is_queens_parameter_file(file):
            self._add_model(file)
        elif has_parameter_suffix(file) and is_explicit:
            raise InputError(
                f"{file} has none of {', '.join(LIST_PARAMETERS)}, so it may be for another problem: "
                "if it is a queens board, give it to --board"
            )
        elif suffix == ".json" or (format and (is_explicit or suffix not in AMBIGUOUS_SUFFIXES)):
            if not accepts_data(file) or file in self._data_models:
                self._add_model(file)
        elif is_explicit:
            suffixes = ", ".join(format.suffixes[0] for format in formats.FORMATS)
            advice = ". For a script's data file, put {data} after --" if self._has_script else ""
            raise InputError(
                f"{file} is no model: a model's name ends in {suffixes}, .param or .json{advice}"
            )
        else:
            self._skip_file(file, "not recognised as a model by its suffix")

    def _add_model(self, file: Path) -> None:
        self.entries.append(ModelEntry(str(file), file))

    def _skip_file(self, file: Path, reason: str) -> None:
        self.skipped_files.append(SkippedFile(str(file), reason))

    def _add_data_file(self, file: Path) -> None:
        is_dzn, is_explicit = file.suffix.lower() == ".dzn", file in self._explicit_files
        if models := self._find_models_for_data(file, is_dzn):
            self.entries += _pair_with_models(file, models)
        elif is_dzn:
            reason = f"{file} is a data file, which goes with a MiniZinc model: name one, or put it in that directory"
            if is_explicit:
                raise InputError(reason)
            self._omitted.append(SkippedCase(str(file), reason))
        elif is_explicit or not _is_valid_json(file):
            self._add_model(file)  # reading it reports the error
        else:
            self._skip_file(file, "JSON that is neither a model nor data for one")

    def _find_models_for_data(self, file: Path, is_dzn: bool) -> list[Path]:
        """Return the models of the nearest directory or, among them, the one with the stem of `file`."""
        for directory in to_absolute_path(file).parents:
            if models := self._models_by_directory.get(directory):
                return [model for model in models if model.stem == file.stem] or models
        if len(self._explicit_data_models) == 1 or (
            self._explicit_data_models and (is_dzn or file in self._explicit_files)
        ):
            return self._explicit_data_models
        return self._data_models if len(self._data_models) == 1 and is_dzn else []

    def _reject_compressed_json(self, file: Path) -> None:
        try:
            detect_json_format(file)
        except InputError as error:  # it may be a damaged model
            self._omitted.append(SkippedCase(str(file), str(error)))
            return
        reason = (
            "compressed JSON is read only if it is FlatZinc or a CP-SAT model: decompress instances and data"
        )
        if file in self._explicit_files:
            raise InputError(f"{file}: {reason}")
        self._skip_file(file, reason)


def _pair_with_models(data_file: Path, models: Sequence[Path]) -> list[ModelEntry]:
    if len(models) == 1:
        return [ModelEntry(str(data_file), models[0], (data_file,))]
    return [ModelEntry(f"{model} {data_file}", model, (data_file,)) for model in models]


def _list_files(paths: Iterable[FilePath], omitted: list[SkippedCase]) -> tuple[list[Path], set[Path]]:
    """Return each file once, as first spelt, and the explicit ones. Unreadable directories go to `omitted`."""

    def record_error(error: OSError) -> None:
        omitted.append(SkippedCase(error.filename, f"cannot read {error.filename}: {error.strerror}"))

    file_by_absolute_path, explicit_files = dict[Path, Path](), set[Path]()
    for path in map(Path, paths):
        if to_absolute_path(path).is_dir():
            for file in iterate_files_recursively(path.expanduser(), record_error):
                file_by_absolute_path.setdefault(to_absolute_path(file), file)
        else:
            explicit_files.add(file_by_absolute_path.setdefault(to_absolute_path(path), path))
    return list(file_by_absolute_path.values()), explicit_files


def _remove_included_models(models: list[Path], explicit_files: Collection[Path]) -> list[Path]:
    if len(models) < 2:
        return models
    included = set()
    for model in models:
        with suppress(InputError):
            names = _INCLUDE.findall(read_model_text(model)) if to_absolute_path(model).is_file() else []
            included |= {to_absolute_path(model.parent / name) for name in names if name != model.name}
    return [model for model in models if model in explicit_files or to_absolute_path(model) not in included]


def _is_saved_instance(file: Path) -> bool:
    return f'"{serializer.FORMAT}"'.encode() in _read_regular_file(file)


def _is_valid_json(file: Path) -> bool:
    try:
        json.loads(_read_regular_file(file))
    except ValueError, RecursionError:
        return False
    return True


def _read_regular_file(file: Path) -> bytes:
    """Return the content of `file`, or nothing for a pipe, which can be read only once."""
    with suppress(OSError):
        return file.expanduser().read_bytes() if file.expanduser().is_file() else b""
    return b""
