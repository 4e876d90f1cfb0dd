"""Encodings of a lowered model for engines that take another representation."""
