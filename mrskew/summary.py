"""The closing summary of a run, and the forecast that `mrskew plan` prints."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .balancing import Choice, Forecast
from .display import printable
from .launch import Counters
from .planning import ranges
from .planning.planner import factor_of_skew, hashed_loads
from .steps import StepInfo
from .task.loads import ReducerReport

_LISTED_KEYS = 5
_LISTED_SPLIT_KEYS = 10
_KEY_WIDTH = 32
_HOT_SHARE = 0.01  # of the mean load


@dataclass(frozen=True)
class HotKey:
    key: str  # as text on the wire: JSON, for the default protocol
    records: int
    reducers: int  # more than one if it was split


@dataclass(frozen=True)
class StepSummary:
    """Loads are the records that each reducer received, after map-side combining."""

    step: int
    basis: str
    loads: tuple[int, ...] = ()  # empty if they were not measured
    hashed_loads: tuple[int, ...] = ()  # of the same records under --strategy hash; a sort has none
    hot_keys: tuple[HotKey, ...] = ()  # heaviest first; every split key is among them
    remarks: tuple[str, ...] = ()


def summarise(step: StepInfo, choice: Choice, reports: list[ReducerReport]) -> StepSummary:
    reducers = choice.partition_map.reducers
    if len(reports) < reducers:
        return StepSummary(
            step.number, f"{choice.basis}; not all {reducers} reducers could report their loads"
        )
    hashed = [0] * reducers
    records: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    for report in reports:
        records.update(report.keys)
        holders.update(report.keys.keys())
        for reducer, count in report.hashed:
            hashed[reducer] += count
    loads = tuple(report.records for report in reports)
    return _summary(step, choice, loads, hashed, records, holders)


def format_forecast(step: StepInfo, forecast: Forecast) -> str:
    partition_map = forecast.choice.partition_map
    loads = tuple(map(round, forecast.loads))
    hashed = tuple(map(round, hashed_loads(forecast.estimate, partition_map.reducers)))
    records = {key: round(load) for key, load in forecast.estimate.keys.items()}
    holders = {key: len(split.reducers) for key, split in partition_map.splits.items()}
    if step.kind == "sort":
        by_key, holders = ranges.by_key(forecast.estimate, partition_map.reducers, step.definition.key_of)
        records = {key: round(load) for key, load in by_key.items()}
    elif partition_map.deals:
        holders = dict.fromkeys(records, partition_map.reducers)
    summary = _summary(step, forecast.choice, loads, hashed, records, holders)
    return format_summary(summary, heading="Predicted", row="planned")


def format_summary(summary: StepSummary, heading: str, row: str = "this run") -> str:
    if not summary.loads:
        return f"{heading}: {summary.basis}"
    total, reducers = sum(summary.loads), len(summary.loads)
    lines = [f"{heading}: {total:,} records on {reducers} reducer{'s' * (reducers > 1)} ({summary.basis})"]
    split = [hot for hot in summary.hot_keys if hot.reducers > 1]
    if total and summary.hot_keys:
        listed = summary.hot_keys[: max(_LISTED_KEYS, min(len(split), _LISTED_SPLIT_KEYS))]
        lines.append(f"  {'hot key':<{_KEY_WIDTH}} {'records':>13} {'share':>7}")
        for hot in listed:
            fate = f"split over {hot.reducers} reducers" if hot.reducers > 1 else "whole"
            lines.append(
                f"  {_readable(hot.key):<{_KEY_WIDTH}} {hot.records:>13,} {hot.records / total:>7.1%}  {fate}"
            )
        if unlisted := len(set(split) - set(listed)):
            lines.append(f"  ...and {unlisted} more split")
    if total and reducers > 1:
        lines.append(f"  {'reducer loads':<18} {'smallest':>13} {'largest':>13} {'/ mean':>7} {'FoS':>7}")
        lines.append(_load_row(row, summary.loads))
        if summary.hashed_loads:
            lines.append(_load_row("hashed", summary.hashed_loads))
    lines += [f"  {remark}" for remark in summary.remarks]
    return "\n".join(lines)


def format_counters(counters: Counters) -> str:
    lines = [f"Counters: {sum(map(len, counters.values()))}"]
    for group, values in sorted(counters.items()):
        lines += [f"\t{group}", *(f"\t\t{name}={value}" for name, value in sorted(values.items()))]
    return "\n".join(lines)


def _summary(
    step: StepInfo,
    choice: Choice,
    loads: Sequence[int],
    hashed: Sequence[int],
    records: Mapping[str, int],
    holders: Mapping[str, int],
) -> StepSummary:
    """`records` has the load of the heaviest keys, and `holders` the number of reducers that have each."""
    mean = sum(loads) / len(loads)
    ranked = sorted(records, key=lambda key: (-records[key], key))
    name_of = step.definition.key_name if step.is_bulk else str
    hot_keys = tuple(
        HotKey(name_of(key), records[key], holders.get(key, 1))
        for rank, key in enumerate(ranked)
        if key in choice.partition_map.splits
        or (rank < _LISTED_SPLIT_KEYS and records[key] >= max(2, _HOT_SHARE * mean))
    )
    remarks = []
    if not hot_keys:
        remarks.append(
            "No key is hot" + (" once the combiner has run." if "combiner" in step.description else ".")
        )
    elif not (step.split or step.is_bulk) and hot_keys[0].records > max(100, 1.2 * mean):
        remedy = "a SkewJob with a merger or SPLIT could split it"
        if step.whole_keys_because:
            remedy = f"the step keeps keys whole because {step.whole_keys_because}"
        remarks.append(f"{_readable(hot_keys[0].key)} alone is more than one reducer's share; {remedy}.")
    if choice.before_combining:
        commonest = ", ".join(f"{_readable(key)} {share:.1%}" for key, share in choice.before_combining)
        remarks.append(f"The commonest keys before combining: {commonest}")
    if step.kind == "join" and step.definition.how.forms_pairs:
        remarks.append("A join's records are the rows that reach its reducers, and the pairs that they form.")
    hashed = () if step.kind == "sort" else hashed
    return StepSummary(step.number, choice.basis, tuple(loads), tuple(hashed), hot_keys, tuple(remarks))


def _load_row(name: str, loads: Sequence[int]) -> str:
    peak = max(loads) * len(loads) / max(1, sum(loads))
    return f"  {name:<18} {min(loads):>13,} {max(loads):>13,} {peak:>7.2f} {factor_of_skew(loads):>7.1%}"


def _readable(key: str) -> str:
    """Keys are users' data: nothing in one may act on the terminal."""
    text = key.encode("latin-1", "backslashreplace").decode(errors="backslashreplace")
    if "\\u" in text:
        with suppress(ValueError):
            text = json.dumps(json.loads(text), ensure_ascii=False)
    text = printable(text[: _KEY_WIDTH + 1])
    return text if len(text) <= _KEY_WIDTH else text[: _KEY_WIDTH - 3] + "..."
