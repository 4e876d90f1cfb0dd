"""Board files: character grids and CSPLib parameter files."""

from .reader import is_queens_parameter_file, read_board

__all__ = ["is_queens_parameter_file", "read_board"]
