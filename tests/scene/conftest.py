import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a scene file, and gives its path."""

    def write(text):
        (tmp_path / "s.toml").write_text(text)
        return tmp_path / "s.toml"

    return write
