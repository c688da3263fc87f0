"""The manual's site, built by MkDocs and read in a browser."""

import functools
import importlib
import re
import runpy
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import clarion

ROOT = Path(__file__).parents[1]
PACKAGES = [f"clarion{name}" for name in runpy.run_path(str(ROOT / "tools/released_names.py"))["PACKAGES"]]
pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(need, python, tmp_path_factory):
    need(module="mkdocs")
    folder = tmp_path_factory.mktemp("site")
    build = python("-m", "mkdocs", "build", "--config-file", ROOT / "mkdocs.yml", "--site-dir", folder)
    assert build.returncode == 0, build.stderr
    return folder


@pytest.mark.parametrize("package", [name for name in PACKAGES if name not in ("clarion.compute", "clarion.types")])
def test_the_reference_has_exactly_the_public_names(site, package):
    page = (site / "api" / package / "index.html").read_text("utf-8")
    names = re.findall(rf'<h2 id="{package}\.(\w+)"', page)
    names += re.findall(r"<code>(\w+)</code>", "".join(re.findall(r"<p><code>char</code>,.*", page)))
    assert sorted(names) == sorted(importlib.import_module(package).__all__)


def test_the_reference_has_settings_and_members_of_private_bases_but_nothing_private(site):
    pages = "".join(page.read_text("utf-8") for page in site.glob("api/*/index.html"))
    members = set(re.findall(r'<h3 id="clarion\.([\w.]+)"', pages))
    assert {"Context.buffer", "render.Splatter.save", "particles.System.emitters"} <= members
    assert [name for name in members if re.search(r"\._[a-z]", name)] == []
    assert clarion.records.settings(clarion.particles.Sand)["friction_angle"].doc in pages


def test_search_works_with_nothing_from_other_hosts(need, site):
    need(program="chromium")
    need(module="playwright")
    from playwright.sync_api import sync_playwright

    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address, foreign = f"http://127.0.0.1:{server.server_port}/", []
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(
            lambda url: not url.startswith(address), lambda route: (foreign.append(route.request), route.abort())
        )
        try:
            page.goto(address)
            page.get_by_placeholder("Search").press_sequentially("friction_angle", delay=50)
            page.locator(".md-search-result__link[href*='/cookbook/']").first.click()
            page.wait_for_url("**/cookbook/**")
        finally:
            server.shutdown()
    assert foreign == []
