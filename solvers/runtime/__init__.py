"""The context and the clock that a running solver shares with its caller."""
