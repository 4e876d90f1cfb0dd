"""<group> and <slide>: one constraint with parameters %0, %1 and %..., applied to many lists of arguments."""

import re
from collections.abc import Iterator, Sequence

from ...errors import InputError
from .elements import Element, LineError
from .notation import parse_integer
from .term_parser import TermParser

PARAMETER = re.compile(r"%([0-9]{1,9}|\.\.\.)")


class Template:
    def __init__(self, parent: Element) -> None:
        """Consume the only unread child of `parent` as the template."""
        children = parent.take_children()
        if len(children) != 1:
            actual_tags = ", ".join(f"<{child.tag}>" for child in children[:3]) or "none"
            raise InputError(f"<{parent.tag}> takes one constraint, and has {actual_tags}")
        self.element = children[0].copy(children[0].line)
        children[0].discard()
        parameters = {
            parameter for text in self.element.peek_texts() for parameter in PARAMETER.findall(text)
        }
        self.arity = max((int(parameter) + 1 for parameter in parameters - {"..."}), default=0)

    def instantiate(self, arguments: Sequence[str], line: int) -> Element:
        """Return a copy of the template at `line`, with `arguments` substituted for its parameters."""
        if len(arguments) < self.arity:
            raise LineError(line, f"<{self.element.tag}> needs {self.arity} arguments, not {len(arguments)}")

        def get_argument(parameter: re.Match[str]) -> str:
            if parameter[1] != "...":
                return arguments[int(parameter[1])]
            is_operand = parameter.string[: parameter.start()].rstrip().endswith(("(", ","))
            return ("," if is_operand else " ").join(arguments[self.arity :])

        return self.element.copy(
            line, lambda text: PARAMETER.sub(get_argument, text) if "%" in text else text
        )


def expand_group(element: Element, parser: TermParser) -> Iterator[Element]:
    args_elements = element.take_children("args")
    template = Template(element)
    if not args_elements:
        raise InputError("<group> needs <args>")
    for args_element in args_elements:
        try:
            arguments = _read_arguments(args_element, parser)
        except InputError as error:
            raise LineError(args_element.line, error) from None
        yield template.instantiate(arguments, args_element.line)


def expand_slide(element: Element, parser: TermParser) -> Iterator[Element]:
    """Expand <slide>. Each list supplies `collect` arguments and advances by `offset`, until the first ends."""
    lists = element.take_children("list") or [element.take_child("list")]
    is_circular = element.take_flag("circular")
    template = Template(element)
    argument_lists = [_read_arguments(list_element, parser) for list_element in lists]
    offsets = [parse_integer(list_element.take_attribute("offset", "1")) for list_element in lists]
    widths = [
        parse_integer(list_element.take_attribute("collect", str(template.arity if len(lists) == 1 else 1)))
        for list_element in lists
    ]
    if min(*offsets, *widths, *map(len, argument_lists)) < 1 or sum(widths) != template.arity:
        raise InputError(
            f"<slide> needs non-empty lists, positive offset {offsets}, "
            f"and positive collect {widths} with a sum of {template.arity}, the parameter count"
        )
    start_limit = len(argument_lists[0]) - (0 if is_circular else widths[0] - 1)
    for step in range(len(range(0, start_limit, offsets[0]))):
        arguments = []
        for items, offset, width in zip(argument_lists, offsets, widths, strict=True):
            if width > len(items) or (not is_circular and step * offset + width > len(items)):
                raise InputError(
                    f"a list of <slide> is too short: {len(items)} items for offset={offset}, collect={width}"
                )
            arguments += (items[(step * offset + index) % len(items)] for index in range(width))
        yield template.instantiate(arguments, template.element.line)


def _read_arguments(element: Element, parser: TermParser) -> list[str]:
    """Read the arguments in `element`. As in ACE, a variable counts as referenced even if no parameter uses it."""
    tokens = parser.read_tokens(element)
    for token in tokens:
        parser.resolve_reference(token)
    return tokens
