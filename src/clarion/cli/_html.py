"""The report of `clarion info` as one page that needs no other file."""

from html import escape
from pathlib import Path

from clarion.cli._report import Report, sections, sharing_lines, title
from clarion.files.atomic import atomic_write
from clarion.io.outputs import writing

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>OpenCL devices</title>
<style>
:root { color-scheme: light dark; }
body { font-family: system-ui, sans-serif; line-height: 1.4; max-width: 60em; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 2em; border-bottom: 2px solid #4090ff; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.2em 0.5em; border-top: 1px solid #8884; vertical-align: top; overflow-wrap: anywhere; }
th { width: 24em; text-align: left; font-family: monospace; font-weight: normal; }
</style>
<h1>OpenCL devices</h1>"""


def write_page(report: Report, path: Path) -> None:
    with writing(path), atomic_write(path) as temporary:
        temporary.write_text(_page(report), encoding="utf-8")


def _page(report: Report) -> str:
    devices = report["devices"]
    lines = [_HEAD, f"<p>Clarion {escape(report['version'])} found {len(devices) or 'none'}.</p>", "<ul>"]
    lines += [f'<li><a href="#device-{record["index"]}">{escape(title(record))}</a></li>' for record in devices]
    lines += ["</ul>", *(f"<p>{escape(line)}</p>" for line in [*report["missing"], *sharing_lines(report["opengl"])])]
    for record in devices:
        lines.append(f'<h2 id="device-{record["index"]}">{escape(title(record))}</h2>')
        for topic, rows in sections(record).items():
            lines += [f"<h3>{topic}</h3>", "<table>"]
            lines += [f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>" for name, text in rows.items()]
            lines.append("</table>")
    return "\n".join([*lines, "</html>\n"])
