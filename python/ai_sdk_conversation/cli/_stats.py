"""`aiconv stats`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from .. import batch
from . import _batch
from ._terminal import Commands, harmless

_PLAIN_FIELDS = (
    "conversations",
    "messages",
    "messages_by_role",
    "messages_by_status",
    "parts_by_type",
    "unanswered_calls",
    "pending_approvals",
    "inline_bytes",
    "total_size",
    "size_percentiles",
)


def register(commands: Commands) -> None:
    description = "Count what the valid records hold. Bad records are printed on standard error."
    parser = commands.add_parser(
        "stats", help="count messages, parts, tool calls, tokens and sizes", description=description
    )
    _batch.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    with _batch.options(arguments, errors_to=sys.stderr) as options:
        stats = batch.stats(*arguments.sources, **options)
    _batch.say_formats(arguments, stats.by_format)
    if arguments.json:
        _batch.print_json(
            stats,
            sys.stdout,
            **{name: getattr(stats, name) for name in _PLAIN_FIELDS},
            tools={name: asdict(tool) | {"error_rate": tool.error_rate} for name, tool in stats.tools.items()},
            tokens={model: asdict(tokens) for model, tokens in stats.tokens.items()},
            earliest=stats.earliest and stats.earliest.isoformat(),
            latest=stats.latest and stats.latest.isoformat(),
            largest=list(map(asdict, stats.largest)),
        )
    else:
        print(*_batch.totals(stats), *_sections(stats), sep="\n")
    return _batch.exit_status(stats)


def _sections(stats: batch.Stats) -> Iterator[str]:
    totals = {
        "conversations": stats.conversations,
        "messages": stats.messages,
        "unanswered calls": stats.unanswered_calls,
        "pending approvals": stats.pending_approvals,
        "inline bytes": stats.inline_bytes,
        "bytes in all": stats.total_size,
    }
    names = {0: "smallest", 50: "median", 100: "largest"}
    sizes = {names.get(percent, f"{percent}th percentile"): size for percent, size in stats.size_percentiles.items()}
    yield from _table("Totals", totals.items())
    if stats.earliest and stats.latest:
        yield from ("", "Dates", f"  {stats.earliest:%Y-%m-%d %H:%M} to {stats.latest:%Y-%m-%d %H:%M} UTC")
    yield from _table("Messages by role", stats.messages_by_role.items())
    yield from _table("Messages by status", stats.messages_by_status.items())
    yield from _table("Parts by type", stats.parts_by_type.items())
    tools = ((f"{name} ({_failures(tool)})", tool.calls) for name, tool in stats.tools.items())
    yield from _table("Calls by tool", tools)
    for model, tokens in stats.tokens.items():
        counts = {
            "responses": tokens.responses,
            "input tokens": tokens.input_tokens,
            "  of them cached": tokens.cached_input_tokens,
            "output tokens": tokens.output_tokens,
            "  of them reasoning": tokens.reasoning_tokens,
        }
        yield from _table(harmless(f"Tokens of {model}"), (row for row in counts.items() if row[1]))
    yield from _table("Bytes in a conversation", sizes.items())
    yield from _table("Largest", ((f"{each.id} ({each.source}:{each.line})", each.size) for each in stats.largest))


def _failures(tool: batch.ToolStats) -> str:
    if tool.error_rate is None:
        return f"at least {tool.errors:,} failed" if tool.errors else "failures unknown"
    return f"{tool.errors:,} failed, {tool.error_rate:.1%}" + (f"; {tool.unknown:,} unknown" if tool.unknown else "")


def _table(title: str, rows: Iterable[tuple[str, int]]) -> Iterator[str]:
    """The numbers come first, so that no name can push them out of line."""
    cells = [(f"{count:,}", harmless(name)) for name, count in rows]
    if cells:
        width = max(len(count) for count, _ in cells)
        yield from ("", title, *(f"  {count:>{width}}  {name}" for count, name in cells))
