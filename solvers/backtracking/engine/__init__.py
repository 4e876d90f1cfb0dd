"""The propagation engine: a domain change schedules only the propagators that watch it, until a fixpoint."""
