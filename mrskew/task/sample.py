"""A sampling task's answer, and its form between machines."""

from dataclasses import dataclass
from typing import Any

from ..planning.tally import Half, Tally


@dataclass(frozen=True)
class Sample:
    tally: Tally
    failure: str | None = None  # why the mapper could not be sampled
    objection: str | None = None  # why splitting would change the job's result

    @staticmethod
    def failed(reason: str) -> "Sample":
        return Sample(Tally(slots=1), failure=reason)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"tally": vars(self.tally) | {"halves": list(map(vars, self.tally.halves))}}

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Sample":
        tally = fields["tally"]
        tally |= {
            "halves": tuple(Half(half["keys"], _by_number(half["dropped"])) for half in tally["halves"]),
            "combined": {key: tuple(sizes) for key, sizes in tally["combined"].items()},
            "values": {key: _by_number(seen) for key, seen in tally["values"].items()},
        }
        return Sample(Tally(**tally), fields["failure"], fields["objection"])


def _by_number(counts: dict[str, int]) -> dict[int, int]:
    return {int(number): count for number, count in counts.items()}
