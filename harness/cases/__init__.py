"""Cases, and their selection from sizes, files and directories."""
