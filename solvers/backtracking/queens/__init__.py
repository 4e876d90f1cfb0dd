"""A SIMD counter for queens boards of at most 32 rows."""
