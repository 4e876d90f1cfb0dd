"""The SQLite layer under benchmarks and checkpoints."""
