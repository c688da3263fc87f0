"""Registers the commands, and turns an error into a message and an exit status."""

import sys

import typer

from clarion.cli._bench import bench
from clarion.cli._debug import CONTEXT_SETTINGS, debug
from clarion.cli._info import info
from clarion.cli._run import run
from clarion.cli._scenes import scenes
from clarion.cli._terminal import plain_warnings, print_error
from clarion.errors import ClarionWarning, Error

app = typer.Typer(
    help="OpenCL for real-time work.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command()(run)
app.command(context_settings=CONTEXT_SETTINGS)(debug)
app.command()(scenes)
app.command()(info)
app.command()(bench)


def main() -> None:
    """Run the command. A fault in the user's input or system ends it with a message and status 1."""
    try:
        with plain_warnings():
            app(prog_name="clarion")
    except (Error, ClarionWarning) as error:  # The user may have made warnings into errors.
        print_error(error)
        sys.exit(1)
