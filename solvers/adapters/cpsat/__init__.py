"""The adapter for Google OR-Tools' CP-SAT."""

from .solver import CpSat

__all__ = ["CpSat"]
