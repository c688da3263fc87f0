"""`clarion scenes`: list the built-in scenes, or copy one to edit."""

from pathlib import Path
from typing import Annotated

import typer

from clarion.errors import ArgumentError, FileError
from clarion.files.atomic import atomic_write
from clarion.io.outputs import writing


def scenes(
    name: Annotated[str | None, typer.Argument(help="The scene to copy.", show_default=False)] = None,
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path(),
) -> None:
    """List the built-in scenes, or copy one, with the files that it needs."""
    from clarion.records import suggestion
    from clarion.scene import Scene, builtin_scenes

    builtin = builtin_scenes()
    if name is None:
        for key, path in builtin.items():
            typer.echo(f"{key:<15}{path.read_text('utf-8').splitlines()[0].removeprefix('# ')}")
        typer.echo("\nRun one with `clarion run NAME`, or copy it here with `clarion scenes NAME`.")
        return
    if name not in builtin:
        raise ArgumentError(f"{name}: no such built-in scene; {suggestion(name, builtin)}")
    copies = {folder / source.name: source.read_bytes() for source in Scene(name).files}
    with writing(folder):
        for target, content in copies.items():
            if target.exists() and target.read_bytes() != content:
                raise FileError(f"{target}: exists already; move it, or name another folder")
        for target, content in copies.items():
            with atomic_write(target) as temporary:
                temporary.write_bytes(content)
            typer.echo(f"Wrote {target}")
