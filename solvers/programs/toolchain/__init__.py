"""Detect the language of a source file, and compile it into a command."""
