"""Analyse the text of a source file before it is compiled."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ... import sources
from .languages import PYTHON, Language, detect_language

_STRINGS = r'""".*?"""|' + r"'''.*?'''|" + r'"(?:\\.|[^"\\\n])*"|' + r"'(?:\\.|[^'\\\n])*'"
MAX_DEPENDENCY_BYTES = 1 << 20
_LEETCODE = re.compile(r"\btotal_?n_?queens\b", re.IGNORECASE)
_INCLUDE = re.compile(r'#\s*include\s*"([^"]+)"')


@dataclass(frozen=True)
class Source:
    path: Path
    language: Language

    @cached_property
    def text(self) -> str:
        with suppress(OSError):  # the build reports the error
            return self.path.read_text("utf-8-sig", "replace")
        return ""

    @cached_property
    def code(self) -> str:
        """The text with comments and multi-line strings replaced by spaces, which preserves offsets."""

        def blank_match(match: re.Match[str]) -> str:
            is_short_string = match[1] and not match[1].startswith(('"""', "'''"))
            return match[0] if is_short_string else re.sub(r"[^\n]", " ", match[0])

        return re.sub(
            f"({_STRINGS})|{self.language.comment_pattern}", blank_match, self.text, flags=re.DOTALL
        )

    @cached_property
    def code_without_strings(self) -> str:
        """`code` with all string literals replaced by spaces."""
        return re.sub(_STRINGS, lambda match: " " * len(match[0]), self.code)

    @cached_property
    def has_entry(self) -> bool:
        return bool(re.search(self.language.entry_pattern, self.code))

    @cached_property
    def is_in_leetcode_form(self) -> bool:
        """Whether it defines totalNQueens. A `main` that reads no input is treated as a test."""
        reads_n = self.has_entry and re.search(self.language.input_pattern, self.code)
        return bool(_LEETCODE.search(self.code_without_strings)) and not reads_n

    @cached_property
    def dependencies(self) -> list[Source]:
        """The sibling sources that it needs, transitively, and that have no entry point."""
        unused = [sibling for sibling in _iterate_siblings(self.path, self.language) if not sibling.has_entry]
        reachable: list[Source] = [self]
        for dependent in reachable:
            required = [sibling for sibling in unused if dependent._depends_on(sibling, self)]
            reachable += required
            unused = [sibling for sibling in unused if sibling not in required]
        return reachable[1:]

    def find_top_level_matches(self, pattern: str) -> list[str]:
        """Return the group of each match of `pattern` outside all braces."""
        code = self.code_without_strings
        matches = re.finditer(pattern, code)
        return [
            match[1]
            for match in matches
            if code.count("{", 0, match.start()) == code.count("}", 0, match.start())
        ]

    def collect_files(self) -> list[Path]:
        """Return its path and those of the files that it imports or includes."""
        if self.language is PYTHON:
            return sources.collect_local_imports(self.path)
        paths = [self.path, *(dependency.path for dependency in self.dependencies)]
        for file in paths:
            for name in _INCLUDE.findall(Source(file, self.language).text):
                header = (file.parent / name).resolve()
                if header.is_file() and header not in paths:
                    paths.append(header)
        return paths

    def _depends_on(self, other: Source, program: Source) -> bool:
        if self.language.import_pattern:
            return other.path.stem in re.findall(self.language.import_pattern, self.code)
        if other.is_in_leetcode_form and not _LEETCODE.search(self.code_without_strings):
            return False
        exported_names = (
            {*other.find_top_level_matches(self.language.declaration_pattern)}
            - self._declared_names
            - program._declared_names
        )
        return not exported_names.isdisjoint(
            re.findall(r"(?<![\w.])(\w+)\s*[.({]", self.code_without_strings)
        )

    @cached_property
    def _declared_names(self) -> set[str]:
        return set(re.findall(self.language.declaration_pattern, self.code_without_strings))


def load_source(path: Path) -> Source | None:
    language = detect_language(path)
    return language and Source(path, language)


def _iterate_siblings(path: Path, language: Language) -> Iterator[Source]:
    with suppress(OSError):
        for file in sorted(path.parent.iterdir()):
            is_same_language = file != path and detect_language(file) is language and file.is_file()
            if is_same_language and (status := file.stat()).st_size <= MAX_DEPENDENCY_BYTES:
                yield _load_cached_source(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2048)
def _load_cached_source(path: Path, *_version: int) -> Source:
    """Cache the source, since each file in a directory is a sibling of every other."""
    source = load_source(path)
    assert source is not None
    return source
