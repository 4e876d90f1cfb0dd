"""What a report says, independent of its output format."""
