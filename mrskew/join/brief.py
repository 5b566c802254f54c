"""What the launcher finds out for a join's tasks: which side each file is on, and how to read it."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..common.files import InputFile
from ..errors import TaskError
from ..planning.join_kinds import SIDES

# Keys and their rows, as Latin-1 with no line feed. The key "" is the empty key, which matches nothing.
Batch = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Source:
    file: InputFile
    uri: str  # as tasks know it
    side: int
    layout: Any = None  # the step's own


@dataclass(frozen=True)
class Brief:
    sources: tuple[Source, ...]  # a file may be here twice, as when it is joined with itself
    buckets: int = 1  # into which mappers divide each reducer's keys
    reads_whole_files: bool = False
    broadcast: dict[Source, bytes] = field(default_factory=dict)  # the text of a side that all mappers hold

    @property
    def files(self) -> list[InputFile]:
        """Those that mappers read, each once."""
        read = [source for source in self.sources if source not in self.broadcast]
        return list({source.uri: source.file for source in reversed(read)}.values())[::-1]

    def on(self, side: int) -> list[Source]:
        return [source for source in self.sources if source.side == side]

    def each_side(self) -> list[tuple[list[InputFile], "Brief"]]:
        briefs = [replace(self, sources=tuple(self.on(side))) for side in SIDES]
        return [(brief.files, brief) for brief in briefs]

    def sources_at(self, uri: str) -> list[Source]:
        """What the file that a task is reading stands for."""
        files = self._by_address.get(_address(uri)) or self._by_address.get(_vague_address(uri), {})
        if len({tuple((source.side, source.layout) for source in its) for its in files.values()}) != 1:
            raise TaskError(f"cannot tell which side of the join {uri or 'the input'} is on")
        return next(iter(files.values()))

    @cached_property
    def _by_address(self) -> dict[str, dict[str, list[Source]]]:
        found: dict[str, dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
        for source in self.sources:
            if source not in self.broadcast:
                for address in {_address(source.file.uri), _address(source.uri), _vague_address(source.uri)}:
                    found[address][source.uri].append(source)
        return dict(found)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_by_address"}


def _address(uri: str) -> str:
    scheme, _, rest = uri.partition(":")
    host, _, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest)
    return f"{scheme}://{host}{posixpath.normpath('/' + path.lstrip('/'))}"


def _vague_address(uri: str) -> str:
    """Hadoop may spell a host otherwise than the user did, and under a plain locale it loses letters."""
    return "~" + re.sub(r"(?<=://)[^/]*|[^ -~]|\?", "", _address(uri))
