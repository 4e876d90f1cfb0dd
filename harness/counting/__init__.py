"""The steps of `count`: checkpoints, confirmation, recounts and smoke tests."""
