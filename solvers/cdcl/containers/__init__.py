"""Data structures for the kernels."""
