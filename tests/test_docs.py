import io
import re
import shlex
import sys
from pathlib import Path

import pytest
import trimesh
import typer

from clarion.cli._app import app
from clarion.scene import Scene

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
PAGES["README.md"] = (ROOT / "README.md").read_text("utf-8")
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PROMISE = re.compile(r" *print\(.*\)  # (.*)")
COMMANDS = typer.main.get_command(app).commands


def program(text):
    """A page's snippets at their own line numbers, so that a traceback points into the page."""
    source = ""
    for snippet in SNIPPET.finditer(text):
        source += "\n" * (text.count("\n", 0, snippet.start(1)) - source.count("\n")) + snippet[1]
    return source


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def promised_and_printed(source, filename):
    """Runs the source, and gives two lists of line numbers and texts, for the `print` calls that have a comment.

    Such a comment is always the call's whole output. Prose belongs on a line of its own.
    """
    matches = {number: PROMISE.fullmatch(line) for number, line in enumerate(source.splitlines(), 1)}
    promised, printed = {number: match[1] for number, match in matches.items() if match}, []

    def record(*values, **options):
        print(*values, **options, file=(text := io.StringIO()))
        if (number := sys._getframe(1).f_lineno) in promised:
            printed.append((number, text.getvalue().removesuffix("\n")))

    exec(compile(source, filename, "exec"), {"__name__": "__main__", "print": record})
    return list(promised.items()), printed


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if SNIPPET.search(text)])
def test_snippets_run_and_print_what_their_comments_say(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    promised, printed = promised_and_printed(program(PAGES[name]), ROOT / name)
    assert printed == promised


@pytest.mark.parametrize(
    "source", ["print('yes')  # no", "print(1)  # 2\nprint(2)  # 1", "if False:\n    print(1)  # 1\nprint(1)"]
)
def test_a_wrong_swapped_or_unreached_comment_is_noticed(source):
    promised, printed = promised_and_printed(source, "snippet")
    assert printed != promised


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = ROOT / name
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", SNIPPET.sub("", PAGES[name])):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for picture in re.findall(r'<img src="(.*?)"', PAGES[name]):
        assert (page.parent / picture).exists()


def test_the_sites_navigation_lists_every_page_once():
    listed = re.findall(r"([\w-]+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(f"docs/{name}" for name in listed) == sorted(set(PAGES) - {"README.md"})


def test_no_snippet_escapes_the_tests():
    elsewhere = {
        ("docs/python-windows.md", "python window"),  # tests/window/test_pictures.py
        ("docs/cookbook.md", "toml"),  # tests/test_cookbook.py
        ("docs/scenes.md", "toml"),  # tests/scene/test_player.py
        ("docs/ray-tracing.md", "toml"),  # tests/scene/test_traced.py
        ("docs/mesh-files.md", "toml"),  # tests/geometry/test_animation.py
        ("docs/scenes.md", "toml files"),  # below
        ("docs/compositing.md", "toml"),  # below
    }
    kinds = {(name, kind) for name, text in PAGES.items() for kind, _ in FENCE.findall(text)}
    assert {(name, kind) for name, kind in kinds if kind not in ("python", "sh", "console", "text", "c")} == elsewhere


def test_the_scenes_for_compositing_load(tmp_path):
    texts = [text for kind, text in FENCE.findall(PAGES["docs/compositing.md"]) if kind == "toml"]
    assert texts
    for text in texts:
        (tmp_path / "sparks.toml").write_text(text)
        Scene(tmp_path / "sparks.toml")  # raises a SceneError for any wrong key or value


def test_the_scene_with_mesh_files_loads(tmp_path):
    (text,) = (text for kind, text in FENCE.findall(PAGES["docs/scenes.md"]) if kind == "toml files")
    meshes = [tmp_path / name for name in re.findall(r'"(\S+\.ply)"', text)]
    for mesh in meshes:
        mesh.parent.mkdir(exist_ok=True)
        trimesh.creation.box().export(mesh)
    (tmp_path / "s.toml").write_text(f'{text}[[emitters]]\ntype = "point"\nrate = 1\n')
    assert set(Scene(tmp_path / "s.toml").files) == {tmp_path / "s.toml", *meshes}


def test_the_commands_in_the_pages_parse():
    shell = [text for page in PAGES.values() for kind, text in FENCE.findall(page) if kind in ("sh", "console")]
    lines = re.findall(r"^[^#\n]*\bclarion ([^#|&\n]+)", "".join(shell), re.MULTILINE)
    assert len(lines) > 20
    for command, *arguments in map(shlex.split, lines):
        COMMANDS[command].make_context(command, arguments)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_section_has_exactly_its_options(command):
    (section,) = re.findall(
        f"^## `clarion {command}`\n(.*?)^## ", PAGES["docs/command-line.md"], re.DOTALL | re.MULTILINE
    )
    options = {name for parameter in COMMANDS[command].params for name in parameter.opts if name.startswith("-")}
    assert set(re.findall(r"`(--?[a-z]+)", section)) == options
