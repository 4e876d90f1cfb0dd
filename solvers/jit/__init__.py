"""Support for compiled kernels: Numba decorators, the disk cache, function pointers and a SIMD type."""
