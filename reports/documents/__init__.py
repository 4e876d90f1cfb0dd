"""Reports as HTML, Markdown, CSV and JSON."""
