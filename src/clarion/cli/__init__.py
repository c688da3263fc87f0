"""The `clarion` command."""

from clarion.cli._app import main

__all__ = ["main"]
