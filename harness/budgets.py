"""The default timeouts of the commands, and the time budgets of their steps, in seconds."""

# Defaults of the timeout options
RUN_TIMEOUT = 60.0
STARTUP_TIMEOUT = 120.0
WITNESS_TIMEOUT = 20.0
FUZZ_RUN_TIMEOUT = 10.0

# check
PORTFOLIO_TIMEOUTS = (2.0, 10.0)
"""The default solvers of a model file get these before the full timeout."""
TRANSLATED_SIZE_PER_SECOND = 10_000
"""For this many variables and constraints, each short timeout of a count is a second longer."""
CONFIRMING_COUNT_FACTOR = 5
"""A count too large to enumerate is confirmed within this multiple of its own time, by each default solver."""
MIN_CONFIRMING_COUNT_FRACTION = 1 / 6
"""The least fraction of the full timeout that each of them gets."""
MAX_REPEATED_RUN = 0.05
MAX_REPEATED_RUN_IN_BATCH = 0.01  # covers compiled programs, which may read uninitialised memory
SCRIPT_CALL_TIMEOUT = 10.0

# Verification
PROBE_TIMEOUT = 2.0
"""Of a run that only collects additional evidence."""
MAX_REPEATED_ENUMERATION = 0.25
RESTRICTION_SAMPLING = 1.0
SAMPLE_ENUMERATION_TIMEOUT = 0.25
MODEL_SAMPLING = 1.0
PROOF_CONFIRMATION = 60.0
"""Of all the runs that confirm the proofs of one case, unless the timeout is shorter."""
INCUMBENT_COMPLETION = 20.0
MAX_REPRODUCTION = 15.0
"""Of all the rounds of a command that reproduces an intermittent failure."""

# count
SMOKE_TEST_RUN_TIMEOUT = 1.0
MAX_SMOKE_TEST_RUN = 0.1
"""After a slower run, the next larger case is skipped."""
SMOKE_TEST_SERIES = 2.0
SMOKE_TEST_WITNESS_TIMEOUT = 3.0
SYMMETRY_INITIAL_TIMEOUT = 0.5
"""Of the first search for a counterexample to a symmetry."""
QUICK_COUNT_TIMEOUT = 0.25
"""Of each count of `--unique`, before it gets a portfolio and all the cores."""

# bench
SIZE_SWEEP_RUN_TIMEOUT = 2.0
SIZE_SWEEP = 40.0
"""Of all the runs of a sweep, unless the user sets a timeout."""

# diff
DIFF_INITIAL_TIMEOUT = 1.0
DIFF_SHORT_RUN_TIMEOUT = 2.0
"""Of the first attempt at each query, and by default of all that follow once the verdict is known."""
DIFF_SECONDS_PER_CONSTRAINT = 0.0003
"""Added to a first attempt, for lowering and loading the model."""

# explain
CONFLICT_CONFIRMATION_INITIAL_TIMEOUT = 2.0

# fuzz
SHRINKING = 30.0
VARIANT_REDUCTION = 300.0

# reduce
FAULT_REPETITION = 3.0
"""Of the repeated runs of a solver that showed no fault in its first."""
FLAKINESS_PROBE = 0.2
FLAKINESS_MEASUREMENT = 10.0
MIN_CANDIDATE_TIMEOUT = 2.0
CANDIDATE_REFERENCE_TIMEOUT = 5.0

# solvers
LISTING_STARTUP_TIMEOUT = 20.0
