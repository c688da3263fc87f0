import pytest

from clarion.scene import Scene
from clarion.scene._editor.editor import Editor

SIZE = 64, 48


@pytest.fixture
def edit(ctx, tmp_path, monkeypatch):
    """Opens an editor on a scene's text, its path or its name. `editor.said` lists its messages."""
    monkeypatch.chdir(tmp_path)

    def open_one(source, **options):
        if "\n" in str(source):
            (tmp_path / "s.toml").write_bytes(source.encode())
            source = tmp_path / "s.toml"
        said = []
        editor = Editor(ctx, Scene(source), notify=said.append, report=said.append, size=SIZE, **options)
        editor.said = said
        return editor

    return open_one
