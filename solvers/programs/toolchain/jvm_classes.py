"""Find the class to run among compiled JVM classes."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

_UTF8, _LONG, _DOUBLE = 1, 5, 6
_CONSTANT_SIZES = {
    7: 2,
    8: 2,
    16: 2,
    19: 2,
    20: 2,
    15: 3,
    _LONG: 8,
    _DOUBLE: 8,
}  # any other constant has 4 bytes


def find_classes_with_method(method: str, descriptor: str, class_path: Path) -> list[str]:
    """Return the classes in `class_path`, a directory or a jar, that define `method`. `descriptor` is a prefix."""
    return [
        file.removesuffix(".class").replace("/", ".")
        for file, content in _iterate_class_files(class_path)
        if any(
            name == method and method_descriptor.startswith(descriptor)
            for name, method_descriptor in _parse_methods(content)
        )
    ]


def _iterate_class_files(class_path: Path) -> Iterator[tuple[str, bytes]]:
    if class_path.is_file():
        with ZipFile(class_path) as jar:
            program_entries = (
                name for name in jar.namelist() if not name.startswith(("kotlin/", "META-INF/"))
            )
            yield from ((name, jar.read(name)) for name in program_entries if name.endswith(".class"))
    else:
        for file in sorted(class_path.rglob("*.class")):
            yield file.relative_to(class_path).as_posix(), file.read_bytes()


def _parse_methods(content: bytes) -> list[tuple[str, str]]:
    """Return each method's name and descriptor, following chapter 4 of the Java Virtual Machine Specification."""
    stream = io.BytesIO(content[8:])

    def read_integer(struct_format: str = "H") -> int:
        return struct.unpack(f">{struct_format}", stream.read(struct.calcsize(struct_format)))[0]

    def read_members() -> Iterator[tuple[str, str]]:
        for _ in range(read_integer()):
            _flags, name, descriptor = read_integer(), read_integer(), read_integer()
            for _ in range(read_integer()):
                _attribute = read_integer()
                stream.read(read_integer("I"))
            yield constant_pool[name], constant_pool[descriptor]

    constant_pool, index, constant_count = {}, 1, read_integer()
    while index < constant_count:
        tag = read_integer("B")
        constant = stream.read(read_integer() if tag == _UTF8 else _CONSTANT_SIZES.get(tag, 4))
        constant_pool[index] = constant.decode(errors="replace")
        index += 2 if tag in (_LONG, _DOUBLE) else 1
    stream.read(6)  # access flags, this class and superclass
    stream.read(2 * read_integer())  # interfaces
    _fields = list(read_members())
    return list(read_members())
