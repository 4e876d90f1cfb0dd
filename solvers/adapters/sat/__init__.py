"""The solvers that take CNF. They share one encoding, so they are one family.

Each depends on a different optional package, so nothing is imported here.
"""
