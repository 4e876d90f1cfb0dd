"""Give a script a copy-on-write view of the file system, so that running it changes none of the user's files.

Python's file functions are redirected to private copies. In a disposable process, Landlock also denies the writes
that bypass them, from C code or a subprocess. Without Landlock, a subprocess is refused.
This file imports nothing of crosscount, so that another installation can run it too.
"""

from __future__ import annotations

import atexit  # noqa: F401 (it has no source file, so it must be loaded to be wrapped)
import ctypes
import errno
import functools
import os
import shutil
import struct
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote, urlsplit

MAX_COPIED_BYTES, MAX_COPIED_ENTRIES = 64 * 2**20, 2000  # of a subprocess's working directory
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38


class _State:
    overlay: _Overlay | None = None
    is_disposable = False
    has_landlock = False
    permanent_root = ""
    thread = threading.local()


def declare_process_disposable() -> None:
    """Make `isolate_writes` irreversible in this process, which permits Landlock.

    Call it first in a process that exists to run a script. Its parent must delete its TMPDIR.
    """
    _State.is_disposable = True


@contextmanager
def isolate_writes() -> Generator[None]:
    """Redirect writes to an empty temporary overlay.

    In a disposable process the redirection outlasts the block, for the script's threads and finalizers.
    """
    with ExitStack() as undo:
        root = _State.permanent_root
        if not root:
            root = os.path.realpath(tempfile.mkdtemp(prefix="crosscount-"))
            undo.callback(shutil.rmtree, root, ignore_errors=True)
            undo.callback(os.chdir, os.getcwd())
            _install_redirections(root, undo)
            undo.callback(setattr, _State, "overlay", None)
            if _State.is_disposable:
                _State.permanent_root, _State.has_landlock = root, _apply_landlock(root)
                os.environ["TMPDIR"] = root
                undo.pop_all()
        _State.overlay = _Overlay(root)
        yield


class _Overlay:
    """The private copy of a path is at `directory + path`. A deleted path is in `copied` and has no copy."""

    def __init__(self, root: str) -> None:
        self.root, self.directory = root, tempfile.mkdtemp(dir=root)
        self.copied: set[str] = set()

    def is_copied(self, path: str) -> bool:
        while path not in self.copied and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return path in self.copied

    def resolve_path(self, path: str, follow_symlinks: bool) -> str:
        """Return the absolute path that `path` has outside the overlay."""
        parent, name = os.path.split(path.rstrip(os.sep) or os.sep)
        parent = self._resolve_symlinks(os.path.realpath(parent).removeprefix(self.directory) or os.sep)
        path = os.path.normpath(os.path.join(parent, name))
        return self._resolve_symlinks(path) if follow_symlinks else path

    def _resolve_symlinks(self, path: str) -> str:
        target = os.path.realpath(self.directory + path if self.is_copied(path) else path)
        return target.removeprefix(self.directory)

    def redirect_path(self, path: Any, is_write: bool, follow_symlinks: bool = True) -> Any:
        """Return the path to use in place of `path`, after copying it if `is_write`."""
        if not isinstance(path, str | bytes | os.PathLike) or not os.fspath(path):
            return path
        text = os.fsdecode(path)
        is_device = text.startswith(("/dev/", "/proc/")) and not text.startswith("/dev/shm/")
        if is_device or not (is_write or self.copied):
            return path
        resolved = self.resolve_path(text, follow_symlinks)
        if (resolved + os.sep).startswith(self.root + os.sep):
            return path
        if not self.is_copied(resolved):
            if not is_write:
                return resolved if os.getcwd().startswith(self.directory) else path
            if not os.path.isdir(os.path.dirname(resolved)):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), text)
            os.makedirs(self.directory + os.path.dirname(resolved), exist_ok=True)
            self._copy_path(resolved)
            self.copied.add(resolved)
        return self.directory + resolved

    def _copy_path(self, path: str) -> None:
        copy = self.directory + path
        if path in self.copied or path == self.root:
            return
        if os.path.islink(path):
            os.symlink(os.path.realpath(path), copy)
        elif os.path.isdir(path):
            os.makedirs(copy, exist_ok=True)
            for name in os.listdir(path):
                self._copy_path(os.path.join(path, name))
        elif os.path.isfile(path):
            shutil.copy2(path, copy)

    def list_entries(self, path: Any) -> list[Any]:
        """Return the entries of the directory `path`, with the script's changes."""
        resolved = self.resolve_path(path, True)
        entries = list(os.scandir(self.redirect_path(path, False)))
        if not self.is_copied(resolved) and os.path.isdir(self.directory + resolved):
            entries = [entry for entry in entries if os.path.join(resolved, entry.name) not in self.copied]
            private_entries = os.scandir(self.directory + resolved)
            entries += [
                entry for entry in private_entries if os.path.join(resolved, entry.name) in self.copied
            ]
        return [_DirectoryEntry(entry, os.path.join(path, entry.name)) for entry in entries]


class _DirectoryEntry:
    """An os.DirEntry with the path that the script expects."""

    def __init__(self, entry: Any, path: str) -> None:
        self._entry, self.path = entry, path

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> str:
        return self.path


class _DirectoryIterator(nullcontext):
    def __init__(self, entries: list[Any]) -> None:
        super().__init__(self)
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self) -> None:
        self._entries = iter(())


# A handler takes the overlay, the original function and that function's arguments.
_Handler = Callable[..., Any]


def _make_path_handler(*, follow_symlinks: bool, **is_write_by_parameter: bool) -> _Handler:
    """Return a handler for a function whose leading parameters are the paths in `is_write_by_parameter`."""

    def call_function(overlay: _Overlay, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if any(name.endswith("dir_fd") and value is not None for name, value in keywords.items()):
            if any(is_write_by_parameter.values()):
                raise PermissionError(errno.EACCES, "a write relative to dir_fd cannot be isolated")
            return function(*arguments, **keywords)
        positional, follow = list(arguments), keywords.get("follow_symlinks", follow_symlinks)
        for index, (name, is_write) in enumerate(is_write_by_parameter.items()):
            if index < len(positional):
                positional[index] = overlay.redirect_path(positional[index], is_write, follow)
            elif name in keywords:
                keywords[name] = overlay.redirect_path(keywords[name], is_write, follow)
        return function(*positional, **keywords)

    return call_function


def _open_file(
    overlay: _Overlay, function: Any, /, file: Any, mode: str = "r", *arguments: Any, **keywords: Any
) -> Any:
    if keywords.get("opener"):  # it calls os.open, which is redirected
        _State.thread.is_redirecting = False
        return function(file, mode, *arguments, **keywords)
    return function(overlay.redirect_path(file, bool(set(mode) & set("wax+"))), mode, *arguments, **keywords)


def _open_descriptor(
    overlay: _Overlay, function: Any, /, path: Any, flags: int, *arguments: Any, **keywords: Any
) -> Any:
    handler = _make_path_handler(follow_symlinks=True, path=bool(flags & _WRITE_FLAGS))
    return handler(overlay, function, path, flags, *arguments, **keywords)


def _make_directory(overlay: _Overlay, function: Any, /, path: Any, *arguments: Any, **keywords: Any) -> Any:
    if os.path.lexists(overlay.redirect_path(path, False, False)):  # avoids copying an existing tree
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
    return _WRITE_ENTRY(overlay, function, path, *arguments, **keywords)


def _remove_tree(overlay: _Overlay, function: Any, /, path: Any, *arguments: Any, **keywords: Any) -> Any:
    resolved = overlay.resolve_path(os.fsdecode(path), False)
    is_temporary = (resolved + os.sep).startswith(overlay.root + os.sep)
    if os.path.isdir(resolved) and not (
        is_temporary or os.path.islink(resolved) or overlay.is_copied(resolved)
    ):
        os.makedirs(overlay.directory + resolved, exist_ok=True)  # avoids copying what is to be deleted
        overlay.copied.add(resolved)
    return _WRITE_ENTRY(overlay, function, path, *arguments, **keywords)


def _scan_directory(overlay: _Overlay, function: Any, /, path: Any = ".") -> Any:
    if not overlay.copied or not isinstance(path, str | os.PathLike):
        return function(path)
    entries = overlay.list_entries(os.fspath(path))
    return (
        [entry.name for entry in entries] if function.__name__ == "listdir" else _DirectoryIterator(entries)
    )


def _connect_database(
    overlay: _Overlay, function: Any, /, database: Any, *arguments: Any, **keywords: Any
) -> Any:
    text = os.fsdecode(database)
    url = urlsplit(text) if keywords.get("uri") and text.startswith("file:") else None
    path = unquote(url.path) if url else text
    if path not in ("", ":memory:"):
        overlay.redirect_path(path + "-wal", True)  # it may hold committed rows
        path = overlay.redirect_path(path, True)
    return function(f"file:{quote(path)}?{url.query}" if url else path, *arguments, **keywords)


def _export_model(overlay: _Overlay, function: Any, /, model: Any, file: str) -> Any:
    return function(model, overlay.redirect_path(file, True))


def _prepare_subprocess_directory(overlay: _Overlay, directory: Any) -> str:
    """Return a private copy of `directory`, or `directory` itself, which is read-only, if it is too large."""
    if not _State.has_landlock:
        raise PermissionError(
            errno.EACCES, "the script starts a subprocess, whose writes cannot be isolated without Landlock"
        )
    directory = overlay.resolve_path(os.fsdecode(directory or "."), True)
    byte_count = entry_count = 0
    for parent, subdirectories, files in os.walk(directory):
        entry_count += len(subdirectories) + len(files)
        byte_count += sum(os.lstat(os.path.join(parent, name)).st_size for name in files)
        if byte_count > MAX_COPIED_BYTES or entry_count > MAX_COPIED_ENTRIES:
            return overlay.redirect_path(directory, False)
    return overlay.redirect_path(directory, True)


def _start_subprocess(
    overlay: _Overlay, function: Any, /, process: Any, *arguments: Any, **keywords: Any
) -> Any:
    keywords["cwd"] = _prepare_subprocess_directory(overlay, keywords.get("cwd"))
    return function(process, *arguments, **keywords)


def _run_shell_command(overlay: _Overlay, function: Any, /, command: str) -> Any:
    previous_directory = os.getcwd()
    os.chdir(_prepare_subprocess_directory(overlay, None))
    try:
        return function(command)
    finally:
        os.chdir(previous_directory)


_READ = _make_path_handler(follow_symlinks=True, path=False)
_READ_ENTRY = _make_path_handler(follow_symlinks=False, path=False)
_WRITE = _make_path_handler(follow_symlinks=True, path=True)
_WRITE_ENTRY = _make_path_handler(follow_symlinks=False, path=True)
_HANDLERS: dict[str, dict[str, _Handler]] = {
    "builtins": {"open": _open_file},
    "os": {
        "open": _open_descriptor,
        "mkdir": _make_directory,
        "system": _run_shell_command,
        "symlink": _make_path_handler(follow_symlinks=False, src=False, dst=True),
        **dict.fromkeys(["listdir", "scandir"], _scan_directory),
        **dict.fromkeys(["stat", "access", "chdir", "listxattr", "getxattr"], _READ),
        **dict.fromkeys(["lstat", "readlink"], _READ_ENTRY),
        **dict.fromkeys(["truncate", "chmod", "chown", "utime", "setxattr"], _WRITE),
        **dict.fromkeys(["remove", "unlink", "rmdir", "mkfifo"], _WRITE_ENTRY),
        **dict.fromkeys(
            ["rename", "replace", "link"], _make_path_handler(follow_symlinks=False, src=True, dst=True)
        ),
    },
    "shutil": {"rmtree": _remove_tree},
    "atexit": {"register": lambda overlay, function, callback, /, *arguments, **keywords: callback},
    "numpy.lib._datasource": {"open": _open_file},  # it stores the built-in `open` when it is imported
    "sqlite3.dbapi2": {"connect": _connect_database},
    "subprocess": {"Popen.__init__": _start_subprocess},
    "ortools.sat.python.cp_model": {"CpModel.export_to_file": _export_model},
}


def _wrap_function(function: Any, handler: _Handler) -> Callable[..., Any]:
    def call_handler(*arguments: Any, **keywords: Any) -> Any:
        if _State.overlay is None or getattr(_State.thread, "is_redirecting", False):
            return function(*arguments, **keywords)
        _State.thread.is_redirecting = True
        try:
            return handler(_State.overlay, function, *arguments, **keywords)
        finally:
            _State.thread.is_redirecting = False

    return functools.wraps(function)(call_handler)


def _install_redirections(root: str, undo: ExitStack) -> None:
    """Wrap the functions of `_HANDLERS`, in loaded modules and in later imports. `undo` restores them."""

    def set_attribute(owner: Any, name: str, value: Any) -> None:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def wrap_module(module_name: str) -> dict[int, Any]:
        wrappers = {}
        for qualified_name, handler in _HANDLERS.get(module_name, {}).items():
            class_name, _, name = qualified_name.rpartition(".")
            owner = getattr(sys.modules[module_name], class_name or "-", sys.modules[module_name])
            if function := getattr(owner, name, None):
                wrappers[id(function)] = _wrap_function(function, handler)
                set_attribute(owner, name, wrappers[id(function)])
        return wrappers

    def execute_module(loader: Any, module: Any) -> None:
        original_execute(loader, module)
        if _State.overlay is not None:
            wrap_module(module.__name__)

    wrappers: dict[int, Any] = {}
    for module_name in _HANDLERS.keys() & sys.modules.keys():
        wrappers.update(wrap_module(module_name))
    for module_name, module in list(sys.modules.items()):  # aliases, such as io.open
        # isinstance would accept a cffi library, which reports ModuleType as its __class__.
        if module_name not in ("posix", "_io") and issubclass(type(module), ModuleType):
            for name, value in ModuleType.__getattribute__(module, "__dict__").copy().items():
                if id(value) in wrappers:
                    set_attribute(module, name, wrappers[id(value)])
    if accessor := getattr(sys.modules.get("pathlib"), "_normal_accessor", None):  # Python 3.10
        for name, value in vars(type(accessor)).items():
            if id(value) in wrappers:
                set_attribute(accessor, name, wrappers[id(value)])
    original_execute = SourceFileLoader.exec_module
    set_attribute(SourceFileLoader, "exec_module", execute_module)
    set_attribute(tempfile, "tempdir", root)


def _apply_landlock(root: str) -> bool:
    """Deny this thread and its descendants all writes outside `root` and /dev. Return whether that succeeded."""
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None)
    abi_version = libc.syscall(_LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    if abi_version < 1:
        return False
    # WRITE_FILE, REMOVE_* and MAKE_*; then REFER from version 2, and TRUNCATE from version 3.
    access = 0x1FF2 | {1: 0, 2: 0x2000}.get(abi_version, 0x6000)
    ruleset = libc.syscall(_LANDLOCK_CREATE_RULESET, struct.pack("=Q", access), ctypes.c_size_t(8), 0)
    with ExitStack() as descriptors:
        descriptors.callback(os.close, ruleset)
        for directory in (root, "/dev"):
            descriptor = os.open(directory, os.O_PATH)
            descriptors.callback(os.close, descriptor)
            libc.syscall(_LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", access, descriptor), 0)
        libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        return libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0) == 0
