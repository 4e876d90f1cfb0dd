"""Translators for the constraint families of XCSP3-core."""
