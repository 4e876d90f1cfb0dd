"""XML elements that record their line number and track unread content, so that nothing is skipped."""

from collections.abc import Callable, Collection
from typing import NoReturn
from xml.parsers import expat

from ...errors import InputError, format_truncated
from ...limits import MAX_DEPTH

METADATA_ATTRIBUTES = ("id", "note", "class")
"""Attributes that any element may have, and that change no solution."""
MAX_TEXT_LENGTH = 80


class LineError(InputError):
    """An InputError whose message starts with a line number."""

    def __init__(self, line: int, message: object) -> None:
        super().__init__(f"line {line}: {message}")


class Element:
    """An XML element. Each `take_*` method consumes content, and `reject_unread` raises for the remainder."""

    def __init__(self, tag: str, attributes: dict[str, str], line: int, text: str = "") -> None:
        self.tag, self.line = tag, line
        self._attributes, self._text = attributes, text
        self._children: list[Element] = []
        self._consumed_children: list[Element] = []

    def take_text(self) -> str:
        text, self._text = self._text, ""
        return text

    def take_attribute(self, name: str, default: str = "") -> str:
        return self._attributes.pop(name, default).strip()

    def take_attributes(self) -> dict[str, str]:
        attributes, self._attributes = self._attributes, {}
        return attributes

    def take_choice(self, name: str, choices: Collection[str]) -> str:
        """Consume the attribute `name`, which must be one of `choices` and defaults to the first."""
        value = self.take_attribute(name, next(iter(choices)))
        if value not in choices:
            raise LineError(
                self.line,
                f"{name}={format_truncated(value)} of <{self.tag}> is not one of {', '.join(choices)}",
            )
        return value

    def take_flag(self, name: str, default: bool = False) -> bool:
        return self.take_choice(name, ("true", "false") if default else ("false", "true")) == "true"

    def take_children(self, *tags: str) -> list[Element]:
        """Consume the children with any of `tags`, or all children if `tags` is empty."""
        matches = [child for child in self._children if not tags or child.tag in tags]
        self._children = [child for child in self._children if tags and child.tag not in tags]
        self._consumed_children += matches
        return matches

    def take_optional_child(self, *tags: str) -> Element | None:
        matches = self.take_children(*tags)
        if len(matches) > 1:
            raise LineError(
                matches[1].line, f"<{self.tag}> cannot have <{matches[1].tag}> after <{matches[0].tag}>"
            )
        return matches[0] if matches else None

    def take_child(self, *tags: str) -> Element:
        if (match := self.take_optional_child(*tags)) is None:
            actual_tags = ", ".join(dict.fromkeys(f"<{child.tag}>" for child in self._children))
            expected_tags = " or ".join(f"<{tag}>" for tag in tags)
            suffix = f", and has {actual_tags}" if actual_tags else ""
            raise LineError(self.line, f"<{self.tag}> needs {expected_tags}{suffix}")
        return match

    def take_main_child(self, tag: str = "list") -> Element:
        """Consume the child `tag`, or return this element if it has text: an only child may omit its tags."""
        return self if self._text else self.take_child(tag)

    def copy(self, line: int, rewrite: Callable[[str], str] = str) -> Element:
        """Copy the unread content to an element at `line`, applying `rewrite` to each text."""
        copied = Element(self.tag, dict(self._attributes), line, rewrite(self._text))
        copied._children = [child.copy(child.line, rewrite) for child in self._children]
        return copied

    def peek_texts(self) -> list[str]:
        """Return the unread texts of this element and its descendants without consuming them."""
        return [self._text, *(text for child in self._children for text in child.peek_texts())]

    def get_name(self) -> str:
        return self._attributes.get("id") or " ".join(self._attributes.get("note", "").split())

    def format_content(self) -> str:
        """Format the unread content as XML without attributes. Each text is cut at MAX_TEXT_LENGTH."""
        text = " ".join(self._text[:MAX_TEXT_LENGTH].split())
        if len(self._text) > MAX_TEXT_LENGTH:
            text += "…"
        content = " ".join([child.format_content() for child in self._children]) or text
        return f"<{self.tag}> {content} </{self.tag}>"

    def discard(self) -> None:
        self._attributes, self._text, self._children, self._consumed_children = {}, "", [], []

    def reject_unread(self) -> None:
        for name in self._attributes:
            if name not in METADATA_ATTRIBUTES:
                raise LineError(self.line, f"<{self.tag}> with the attribute {name} is not supported")
        if self._children:
            raise LineError(
                self._children[0].line, f"<{self._children[0].tag}> in <{self.tag}> is not supported"
            )
        if self._text:
            raise LineError(self.line, f"<{self.tag}> has the stray text {format_truncated(self._text)}")
        for child in self._consumed_children:
            child.reject_unread()


def parse_xml(content: bytes) -> Element:
    """Return the root element of `content`. Reject a DOCTYPE, so that no entity can expand or load a file."""
    parser, document = expat.ParserCreate(), Element("", {}, 0)
    open_elements: list[tuple[Element, list[str]]] = [(document, [])]

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            raise LineError(parser.CurrentLineNumber, f"elements are nested more than {MAX_DEPTH} deep")
        element = Element(tag, attributes, parser.CurrentLineNumber)
        open_elements[-1][0]._children.append(element)
        open_elements.append((element, []))

    def end_element(_: str) -> None:
        element, chunks = open_elements.pop()
        element._text = "".join(chunks).strip()

    def reject_doctype(*_: object) -> NoReturn:
        raise LineError(parser.CurrentLineNumber, "XCSP3 has no DOCTYPE: remove it")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = lambda text: open_elements[-1][1].append(text)
    parser.StartDoctypeDeclHandler = reject_doctype
    try:
        parser.Parse(content, True)
    except LineError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for an unsupported encoding
        reason = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        raise LineError(parser.ErrorLineNumber, f"this is not XML: {reason}") from None
    return document.take_children()[0]
