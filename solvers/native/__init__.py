"""`native`: the tool that a model was written for, run on the original model and not on the reader's result."""

from .registry import NATIVE

__all__ = ["NATIVE"]
