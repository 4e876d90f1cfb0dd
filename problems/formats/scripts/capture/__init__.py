"""Run a script up to its first or K-th solve, and capture the model that it was about to solve.

Stopping there avoids the search, and the model cannot depend on a fabricated answer: earlier solves really run.
This package imports nothing else of crosscount, so that another installation can run it too.
"""

from .records import CapturedModel, SolveCall, UnsupportedScript
from .runner import capture_model
from .solve_calls import split_parameters

__all__ = ["CapturedModel", "SolveCall", "UnsupportedScript", "capture_model", "split_parameters"]
