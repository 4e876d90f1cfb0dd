"""Results as terminal tables, Markdown, HTML, CSV and JSON."""

lazy from .documents.writer import FORMATS, render, write_reports

__all__ = ["FORMATS", "render", "write_reports"]
