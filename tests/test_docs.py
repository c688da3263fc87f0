import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
PAGES["README.md"] = (ROOT / "README.md").read_text("utf-8")
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def program(text):
    """A page's snippets at their own line numbers, so that a traceback points into the page."""
    source = ""
    for snippet in SNIPPET.finditer(text):
        source += "\n" * (text.count("\n", 0, snippet.start(1)) - source.count("\n")) + snippet[1]
    return source


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if SNIPPET.search(text)])
def test_snippets_run_and_print_what_their_comments_say(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = program(PAGES[name])
    exec(compile(source, ROOT / name, "exec"), {"__name__": "__main__"})
    printed = capsys.readouterr().out.splitlines()
    for promised in re.findall(r"^print\(.*\)  # ([^a-z\n]+)$", source, re.MULTILINE):  # figures, not prose
        assert promised in printed


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = ROOT / name
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", SNIPPET.sub("", PAGES[name])):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if f"]({name})" not in PAGES["README.md"]] == ["README.md"]
