"""Results as text: a line for the terminal, and the parts of docs/benchmarks.md that lie between its markers."""

import re
from collections import defaultdict
from pathlib import Path

import chart
import results
from catalogue import BENCHMARKS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def figure(value):
    """Three significant digits, or all the whole ones, with no exponent."""
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(2 - exponent, 0)}f}"


def speed_up(row):
    """Above 1 where Clarion does better. A unit that ends in /s is a rate."""
    if row["peer"] is None:
        return None
    return row["clarion"] / row["peer"] if row["unit"].endswith("/s") else row["peer"] / row["clarion"]


def times(ratio):
    return f"{figure(ratio)}\N{MULTIPLICATION SIGN}"


def cells(row):
    found = {"Work": row["work"], "Clarion": f"{figure(row['clarion'])} {row['unit']}"}
    if row["peer"] is not None:
        found |= {"Peer": f"{row['peer_name']}: {figure(row['peer'])} {row['unit']}", "Speed-up": times(speed_up(row))}
    return found | row.get("columns", {})


def line(row):
    parts = [
        text if heading in ("Work", "Clarion", "Peer") else f"{heading} {text}" for heading, text in cells(row).items()
    ]
    if "within" in row:
        parts.append(f"{'meets' if row['clarion'] <= row['within'] else 'MISSES'} {row['within']:g} {row['unit']}")
    if "speed_up" in row:
        parts.append(f"{'meets' if speed_up(row) >= row['speed_up'] else 'MISSES'} {times(row['speed_up'])}")
    return " | ".join(parts)


def table(entries):
    body = [cells(row) | {"Name": f"`{name}`"} for name, entry in entries.items() for row in entry["rows"]]
    used = dict.fromkeys(heading for row in body for heading in row)
    first = [heading for heading in ("Work", "Clarion", "Peer", "Speed-up") if heading in used]
    headings = [*first, *(heading for heading in used if heading not in (*first, "Name")), "Name"]
    lines = [headings, ["---"] * len(headings), *([row.get(heading, "") for heading in headings] for row in body)]
    return "\n".join("| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |" for texts in lines)


def machines(entries):
    """Where and when. The machine that ran the most comes first, and any other says what it ran."""
    names = defaultdict(list)
    for name, entry in entries.items():
        names[f"{entry['hardware']}, driver {entry['driver']}"].append(name)
    sentences = []
    for machine, ran in sorted(names.items(), key=lambda item: -len(item[1])):
        dates = sorted(entries[name]["date"] for name in ran)
        which = "For " + ", ".join(f"`{name}`" for name in ran) + ": " if sentences else ""
        sentences.append(f"{which}{machine}, {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}.")
    return "\n".join(sentences)


def section(entries):
    tables = defaultdict(dict)
    for name, entry in entries.items():
        tables[BENCHMARKS[name].table][name] = entry
    return "\n\n".join([machines(entries), *(f"### {title}\n\n{table(some)}" for title, some in tables.items())])


def bars(entries):
    """What the chart shows: each comparison with other software."""
    rows = [row for entry in entries.values() for row in entry["rows"]]
    return [
        chart.Bar(row["work"].replace("`", ""), row["peer_name"].replace("`", ""), ratio, times(ratio))
        for row in rows
        if (ratio := speed_up(row)) and row["charted"]
    ]


def with_part(page, marker, text):
    pattern = re.compile(f"(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)", re.DOTALL)
    page, found = pattern.subn(lambda _: f"\n{text}\n\n", page)
    if found != 1:
        raise SystemExit(f"{PAGE}: expected one pair of <!-- {marker} --> and <!-- /{marker} -->")
    return page


def publish(folder):
    """A kind of device with no results keeps what the page says of it."""
    page = PAGE.read_text("utf-8")
    stored = {kind: entries for kind in results.KINDS if (entries := results.load(folder, kind))}
    for kind, entries in stored.items():
        page = with_part(page, kind, section(entries))
    if panels := {kind.upper(): shown for kind, entries in stored.items() if (shown := bars(entries))}:
        page = with_part(page, "chart", "![Clarion's speed over each peer's](images/benchmarks.svg)")
        results.write_atomically(PAGE.parent / "images" / "benchmarks.svg", chart.svg(panels))
    results.write_atomically(PAGE, page)
