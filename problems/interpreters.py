"""Locate another installation of Python."""

from pathlib import Path


def resolve_interpreter(python: str) -> str:
    """Return the command for `python`, which is an interpreter or the directory of a virtual environment."""
    path = Path(python).expanduser()
    if path.is_dir():
        return str(path / "bin" / "python")
    return str(path) if python.startswith("~") else python
