"""The dynamic program over layers of states, and its kernels."""
