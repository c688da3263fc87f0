"""Stored results: gpu.json and cpu.json, which hold each benchmark's hardware, driver, date and rows."""

import json
from pathlib import Path

from catalogue import BENCHMARKS

from clarion.files.atomic import atomic_write

FOLDER = Path(__file__).with_name("results")
KINDS = ("gpu", "cpu")


def write_atomically(path, text):
    with atomic_write(path) as draft:
        draft.write_text(text, "utf-8")


def load(folder, kind):
    path = folder / f"{kind}.json"
    return json.loads(path.read_text("utf-8"))["benchmarks"] if path.exists() else {}


def store(folder, kind, entries):
    """Replaces these benchmarks' results, and keeps those of the others that still exist."""
    known = load(folder, kind) | entries
    content = {"kind": kind, "benchmarks": {name: known[name] for name in BENCHMARKS if name in known}}
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / f"{kind}.json", json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def merge(folder, path):
    try:
        content = json.loads(path.read_text("utf-8"))
        kind, entries = content["kind"], content["benchmarks"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SystemExit(f"{path}: not a file of results ({error!r})") from None
    if unknown := ({kind} - {*KINDS}) | (entries.keys() - BENCHMARKS.keys()):
        raise SystemExit(f"{path}: it has results for {min(unknown)}, which is not known here")
    store(folder, kind, entries)
