"""The instruction sets of the CPU that Numba compiles for."""

from .numba_internals import TARGET

_, _, _feature_flags = TARGET
CPU_FEATURES = frozenset(flag[1:] for flag in _feature_flags.split(",") if flag.startswith("+"))
HAS_AVX512, HAS_AVX2 = "avx512f" in CPU_FEATURES, "avx2" in CPU_FEATURES
VECTOR_PATH = "AVX-512" if HAS_AVX512 else "AVX2" if HAS_AVX2 else "portable"
