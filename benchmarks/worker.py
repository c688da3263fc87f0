"""Runs one benchmark for run.py: python worker.py MODULE SETTINGS OUT.json"""

import datetime
import importlib
import json
import sys
from pathlib import Path

from results import write_atomically

import clarion

if __name__ == "__main__":
    module, settings, path = sys.argv[1:]
    ctx = clarion.Context()
    hardware = f"{ctx.device.name}, {ctx.device.compute_units} compute units"
    entry = {"hardware": hardware, "driver": ctx.device.driver, "date": datetime.date.today().isoformat(), "rows": []}
    for row in importlib.import_module(module).measure(ctx, **json.loads(settings)):
        entry["rows"].append(row)
        write_atomically(Path(path), json.dumps(entry))  # a later failure still shows these rows
    assert entry["rows"], f"{module} measured nothing on this device"
