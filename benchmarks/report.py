"""Results as text: a line for the terminal, and the parts of docs/benchmarks.md that lie between its markers."""

import re
from collections import Counter, defaultdict
from itertools import chain, count, groupby, takewhile
from pathlib import Path

import chart
import results
from catalogue import BENCHMARKS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
CLAUSE = re.compile(r"(?<=[,:]) ")
FEWEST_SAVED_WORDS = 8
NOTES = {"Peer": "{}", "Notes": "{}", "Share of copy bandwidth": "{} copy"}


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


def with_peers_joined(rows):
    """The cells of each row. One measurement that is compared with several peers makes one row."""
    for _, same in groupby(map(cells, rows), lambda row: (row["Work"], row["Clarion"])):
        joined = {}
        for row in same:
            if "Peer" in row:
                peers = [*filter(None, [joined.get("Peer")]), f"{row['Peer']} (**{row.pop('Speed-up')}**)"]
                row["Peer"] = "; ".join(peers)
            joined |= row
        yield joined


def with_repeats_shortened(rows):
    """Where several rows begin with the same clauses, a row of its own has those, and they have the rest."""
    for _, run in groupby(rows, lambda row: CLAUSE.split(row["Work"])[0]):
        run = list(run)
        clauses = zip(*(CLAUSE.split(row["Work"])[:-1] for row in run), strict=False)
        shared = " ".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, clauses))
        if len(shared.split()) * (len(run) - 1) >= FEWEST_SAVED_WORDS:
            yield {"Work": shared}
            run = [row | {"Work": "\N{HORIZONTAL ELLIPSIS}" + row["Work"][len(shared) + 1 :]} for row in run]
        yield from run


def with_sparse_columns_joined(rows):
    """The headings and the rows. A column that is mostly empty is told in the last one, with the peers."""
    filled = Counter(heading for row in rows for heading in row)
    kept = [heading for heading, cells in filled.items() if heading != "Peer" and cells > filled["Clarion"] / 2]
    for row in rows:
        notes = [NOTES.get(heading, heading + ": {}").format(row[heading]) for heading in row if heading not in kept]
        row["Peers and notes"] = "; ".join(notes)
    return [*kept, *["Peers and notes"] * (len(kept) < len(filled))], rows


def table_row(texts):
    """Markdown lets a row leave out the empty cells at its end."""
    return re.sub(r"(  \|)+$", "", "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |")


def table(entries, marks):
    body = []
    for name, entry in entries.items():
        mark = marks[machine(entry)]
        marked = [row | {"Clarion": row["Clarion"] + mark} for row in with_peers_joined(entry["rows"])]
        rows = list(with_repeats_shortened(marked))
        body += [row | {"Work": f"**{name}:** {row['Work']}"} for row in rows[:1]] + rows[1:]
    headings, body = with_sparse_columns_joined(body)
    lines = [table_row(row.get(heading, "") for heading in headings) for row in body]
    return "\n".join([table_row(headings), "|---" * len(headings) + "|", *lines])


def machine(entry):
    return f"{entry['hardware']}, driver {entry['driver']}"


def section(entries):
    """The machine that ran the most comes first. The figures of any other have a footnote's mark."""
    dates, tables = defaultdict(list), defaultdict(dict)
    for name, entry in entries.items():
        dates[machine(entry)].append(entry["date"])
        tables[BENCHMARKS[name].table][name] = entry
    signs = (sign * repeats for repeats in count(1) for sign in "\N{DAGGER}\N{DOUBLE DAGGER}\N{SECTION SIGN}")
    marks = dict(zip(sorted(dates, key=lambda each: -len(dates[each])), chain([""], signs), strict=False))
    sentences = [
        f"Figures marked {mark}: " * bool(mark)
        + f"{each}, {' to '.join(dict.fromkeys([min(dates[each]), max(dates[each])]))}."
        for each, mark in marks.items()
    ]
    return "\n\n".join([*sentences, *(f"### {title}\n\n{table(some, marks)}" for title, some in tables.items())])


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
