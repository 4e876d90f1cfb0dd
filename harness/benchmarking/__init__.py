"""Measure, store and summarise benchmarks."""
