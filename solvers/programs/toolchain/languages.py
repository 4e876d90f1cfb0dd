"""The languages that a source file may be in, with an online judge's usual flags."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

_C_COMMENTS = r"//[^\n]*|/\*.*?\*/"


@dataclass(frozen=True)
class Language:
    """In a command, {source} is the file, {source_directory} its directory and {build} the output directory.

    {dependencies} are the sibling files that it needs, and {main} is the compiled class that defines `main`.
    """

    name: str
    suffixes: tuple[str, ...]
    compiler: tuple[str, ...]
    runner: tuple[str, ...]
    install_hint: str
    """The package to install if the compiler or the runner is missing."""
    entry_pattern: str
    """A pattern for the code that makes a file a program, rather than a module."""
    input_pattern: str
    """A pattern for the code that reads N."""
    import_pattern: str = ""
    """A pattern whose group is the stem of a file that the code needs."""
    declaration_pattern: str = ""
    """For a language without file imports: a pattern whose group is a name that other files can use."""
    comment_pattern: str = _C_COMMENTS
    outdated_compiler_pattern: str = ""
    """A pattern for the errors of an outdated compiler."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Extra environment variables for the compiler."""
    is_slow_to_build: bool = False


_C_FLAGS = (
    "-O2",
    "-DONLINE_JUDGE",
    "-iquote",
    "{source_directory}",
    "{source}",
    "{dependencies}",
    "-o",
    "{build}/program",
)
_JVM = ("java", "-DONLINE_JUDGE=true", "-cp")

C = Language(
    "C",
    (".c",),
    ("cc", "-std=gnu11", *_C_FLAGS, "-lm"),
    ("{build}/program",),
    "a C compiler (apt install gcc)",
    entry_pattern=r"\bmain\s*\(",
    input_pattern=r"scanf|\bcin\s*>>|\b(?:getline|getchar\w*|f?getc|f?gets|f?read)\s*\(|\bargv\s*\[|\(\s*(?:std::)?cin\b",
    import_pattern=r'#\s*include\s*"(?:\./)?([^"/]+)\.\w+"',
)
CPP = replace(
    C,
    name="C++",
    suffixes=(".cpp", ".cc", ".cxx", ".c++"),
    compiler=("c++", "-std=gnu++20", *_C_FLAGS, "-lm"),
    install_hint="a C++ compiler (apt install g++)",
)
PYTHON = Language(
    "Python",
    (".py",),
    (),
    (sys.executable, "{source}"),
    "Python",
    entry_pattern=r"\binput\b|\bstdin\b|\bargv\b|\bopen\s*\(\s*0",
    input_pattern=r"\b(?:raw_)?input\s*\(|stdin|\bargv\b|argparse|fileinput|\b(?:open|read)\s*\(\s*0",
    import_pattern=r"(?m)^[^\S\n]*(?:from|import)\s+(\w+)",
    comment_pattern=r"#[^\n]*",
)
JAVA = Language(
    "Java",
    (".java",),
    (
        *("javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-encoding", "UTF-8", "-proc:none"),
        *("-d", "{build}/classes", "-sourcepath", "{source_directory}", "{source}", "{dependencies}"),
    ),
    (*_JVM, "{build}/classes", "{main}"),
    "a JDK (apt install default-jdk-headless)",
    entry_pattern=r"\bvoid\s+main\s*\(",
    input_pattern=r"\bSystem\s*\.\s*(?:in|console)\b|\bargs\s*\[\s*0|\breadln\b",
    declaration_pattern=r"\b(?:class|interface|enum|record)\s+(\w+)",
)
JAVASCRIPT = Language(
    "JavaScript",
    (".js", ".mjs", ".cjs"),
    ("node", "--check", "{source}"),
    ("node", "{source}"),
    "Node.js (apt install nodejs)",
    entry_pattern=r"stdin|\bargv\b|\breadFileSync\b",
    input_pattern=r"stdin|\bargv\b|\breadFileSync\b",
    import_pattern=r"""["']\./([^"'/]+?)(?:\.[cm]?js)?["']""",
)
RUST = Language(
    "Rust",
    (".rs",),
    (
        *("rustc", "--edition=2021", "-O", "--cfg=ONLINE_JUDGE", "--cap-lints=allow", "--crate-name=program"),
        *("{source}", "-o", "{build}/program"),
    ),
    ("{build}/program",),
    "Rust (apt install rustc)",
    entry_pattern=r"\bfn\s+main\s*\(",
    input_pattern=r"stdin|\bargs\s*\(",
    import_pattern=r"\bmod\s+(\w+)\s*;",
)
GO = Language(
    "Go",
    (".go",),
    ("go", "build", "-tags=ONLINE_JUDGE", "-o", "{build}/program", "{source}", "{dependencies}"),
    ("{build}/program",),
    "Go (apt install golang-go)",
    entry_pattern=r"\bfunc\s+main\s*\(",
    input_pattern=r"Scan|Stdin|\bArgs\b",
    declaration_pattern=r"\b(?:func|type)\s+(\w+)",
    environment={"GO111MODULE": "off", "GOTOOLCHAIN": "local"},  # so that it downloads nothing
)
KOTLIN = Language(
    "Kotlin",
    (".kt",),
    (
        *("kotlinc", "-J-XX:TieredStopAtLevel=1", "-version", "-nowarn", "-include-runtime"),
        *("{source}", "{dependencies}", "-d", "{build}/program.jar"),
    ),
    (*_JVM, "{build}/program.jar", "{main}"),
    "Kotlin 1.6 or later (conda install -c conda-forge kotlin)",
    entry_pattern=r"\bfun\s+main\s*\(",
    input_pattern=r"\bread(?:ln|Line)|`in`|\bargs\s*\[",
    declaration_pattern=r"\b(?:fun|class|object)\s+(\w+)",
    outdated_compiler_pattern=r"(?s)kotlinc-jvm 1\.[0-5]\b.*unresolved reference",
    is_slow_to_build=True,
)
LANGUAGES = (C, CPP, PYTHON, JAVA, JAVASCRIPT, RUST, GO, KOTLIN)
KNOWN_SUFFIXES = ", ".join(language.suffixes[0] for language in LANGUAGES)


def detect_language(file: Path) -> Language | None:
    return next((language for language in LANGUAGES if file.suffix.lower() in language.suffixes), None)
