"""The command line: argument parsing and exit codes."""

from .main import main, run

__all__ = ["main", "run"]
