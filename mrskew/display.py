"""Tables and sizes for the terminal."""

from collections.abc import Sequence


def table(*rows: Sequence[object]) -> str:
    """The first column is aligned left, and the others right."""
    texts = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in texts
    )


def printable(value: object) -> str:
    """Keys and names are users' text: nothing in one may act on the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.0f} {unit}" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
