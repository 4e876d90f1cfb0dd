"""Simplifications of a formula that keep its count."""
