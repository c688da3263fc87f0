"""`clarion info`: the devices of this machine."""

import json
from pathlib import Path
from typing import Annotated

import typer

import clarion
from clarion.cli._html import write_page
from clarion.cli._report import Report, gather, sections, sharing_lines, title

_HEADINGS = ("#", "Device", "Kind", "Units", "Memory", "Per buffer", "Driver")


def info(
    full: Annotated[bool, typer.Option("--full", help="Also print every limit and image format.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as JSON, with sizes in bytes.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it all as a web page.")] = None,
) -> None:
    """List the OpenCL devices, the best first. A * marks the one that is used by default."""
    from clarion.compute.selection import choose

    devices = clarion.devices()
    default = None
    try:
        default = choose(None)
    finally:  # the list is most needed when CLARION_DEVICE matches nothing
        report = gather(devices, default)
        if as_json:
            print(json.dumps(report, indent=2))
        elif devices:
            _print_table(report)
            for reason in report["missing"]:
                print(f"\n{reason}.")
            print("", *sharing_lines(report["opengl"]), sep="\n")
            if full:
                _print_limits(report)
            elif html is None:
                print("\nFor every limit and image format, add --full, --json or --html FILE.")
        if html is not None:
            write_page(report, html)
            typer.echo(f"Wrote {html}", err=as_json)


def _print_table(report: Report) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(heading, overflow="fold") for heading in _HEADINGS), box=None)
    for record in report["devices"]:
        table.add_row(
            f"{record['index']}{'*' * record['default']}",
            record["name"],
            record["kind"],
            str(record["compute_units"]),
            f"{record['memory'] / 2**30:.1f} GiB",
            f"{record['max_allocation'] / 2**30:.1f} GiB",
            record["driver"],
        )
    Console(markup=False, emoji=False).print(table)


def _print_limits(report: Report) -> None:
    """One limit a line, however long, so that grep finds all of it."""
    for record in report["devices"]:
        print(f"\n{title(record)}")
        for topic, rows in sections(record).items():
            print(f"\n  {topic}", *(f"    {name:<44} {text}" for name, text in rows.items()), sep="\n")
