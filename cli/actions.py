"""Extensions of argparse: a parser that rejects ambiguous input, and the actions of repeatable options."""

import argparse
from functools import partial
from typing import Any, NoReturn
lazy from importlib.metadata import version


class _StoreOnceAction(argparse.Action):
    """Reject a repeated option. argparse would silently keep only the last value."""

    def __call__(self, _: Any, options: argparse.Namespace, value: Any, *__: Any) -> None:
        if self.dest in options:
            raise argparse.ArgumentError(self, "given twice, but the option takes one value")
        setattr(options, self.dest, value)


class StrictParser(argparse.ArgumentParser):
    """Reject abbreviated and repeated options, store no defaults, and print each error as one line."""

    def __init__(self, **settings: Any) -> None:
        # argparse validates each option with a formatter, which imports `shutil` unless it is given a width.
        settings["formatter_class"] = partial(argparse.HelpFormatter, width=80)
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **settings)
        self.register("action", None, _StoreOnceAction)

    def print_help(self, file: Any = None) -> None:
        self.formatter_class = argparse.HelpFormatter  # with the terminal's width
        super().print_help(file)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {' '.join(message.split())}\n")


class VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print("crosscount", version("crosscount"))
        parser.exit()


class JoinAction(argparse.Action):
    """Join repeated values, so that `-n 4 -n 5` is `-n 4,5`."""

    def __call__(self, _: Any, options: argparse.Namespace, value: Any, *__: Any) -> None:
        setattr(
            options, self.dest, f"{getattr(options, self.dest)},{value}" if self.dest in options else value
        )


class DefineAction(argparse.Action):
    """Collect repeated NAME=VALUE arguments in a dict."""

    def __call__(self, _: Any, options: argparse.Namespace, text: Any, *__: Any) -> None:
        name, equals, value = (token.strip() for token in text.partition("="))
        definitions = vars(options).setdefault(self.dest, {})
        if not (name and equals and value) or name in definitions:
            raise argparse.ArgumentError(
                self, f"{name} is given twice" if name in definitions else "write NAME=VALUE"
            )
        definitions[name] = value
