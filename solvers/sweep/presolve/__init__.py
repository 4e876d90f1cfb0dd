"""Transformations that shrink a factor graph and preserve its count."""
