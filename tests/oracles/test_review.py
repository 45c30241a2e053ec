"""The review page in Chromium. OPSMITH_SCREENSHOTS may name a folder to save each tab in."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tools import ROOT, opsmith_path, run

TABS = ["tests", "changes", "python", "cpp", "passes", "accuracy", "checklist"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
MARKUP = "</pre></script><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium on PATH: run tests/oracles/install.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a blocked load, a dialog or a second request."""
    page = browser.new_page(viewport={"width": 1100, "height": 640})
    # The first page checks every verdict, which is slow while other tests have the cores.
    page.set_default_navigation_timeout(300_000)
    faults, requests = [], set()
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.add(request.url))
    yield page
    page.close()
    assert faults == []
    assert len(requests) == 1


@pytest.fixture
def workspace(tmp_path, tmp_path_factory, monkeypatch):
    """With the recorded verdicts, and no judge."""
    monkeypatch.setenv("OPSMITH_PYTHON", str(tmp_path / "absent"))
    # Filling the cache takes most of a page's time, so the tests share it.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "review-cache"))
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    git = ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.test"]
    for command in [["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]]:
        run(*git, *command)
    return tmp_path


def edit(workspace, name, old, new):
    spec = next(workspace.glob(f"specs/*/{name}.toml"))
    assert old in spec.read_text()
    spec.write_text(spec.read_text().replace(old, new, 1))


def open_file(page, workspace, name):
    command = [opsmith_path(), "--root", workspace, "review", name, "--static", "review.html"]
    # It exits 1 for an op that fails, and still writes the page.
    assert subprocess.run(command, cwd=workspace).returncode in (0, 1)
    page.goto((workspace / "review.html").as_uri())


def panel(page, name):
    page.keyboard.press(str(TABS.index(name) + 1))
    expect(page.get_by_role("tabpanel")).to_have_id(name)
    return page.get_by_role("tabpanel")


def test_the_served_page_follows_the_spec(page, workspace):
    command = [opsmith_path(), "--root", workspace, "review", "gather_dim", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            expect(page.locator("#status")).to_have_text("4 of 4 judges agree")
            expect(panel(page, "cpp")).to_contain_text("ttnn::gather(")
            expect(panel(page, "passes")).to_contain_text("--ttnn-workaround")
            expect(panel(page, "checklist")).to_contain_text("ttnn.gather")
            python = panel(page, "python")
            expect(python.locator(".keyword").first).to_have_text("import")
            edit(workspace, "gather_dim", '"gather"', '"other_gather"')
            page.reload()
            expect(python).to_have_id("python")
            expect(python).to_contain_text("ttnn.other_gather(")
        finally:
            server.terminate()


def test_the_keyboard_reaches_everything(page, workspace):
    edit(workspace, "softmax", 'summary = "', 'summary = "New. ')
    (workspace / "specs/a.txt").write_text("sorts first")
    open_file(page, workspace, "softmax")
    page.keyboard.press("Tab")
    for key, tab in [("ArrowLeft", "checklist"), ("Home", "tests"), ("ArrowRight", "changes")]:
        page.keyboard.press(key)
        expect(page.get_by_role("tabpanel")).to_have_id(tab)
        expect(page.get_by_role("tab", selected=True)).to_be_focused()
    expect(page.locator("#changes summary").first).to_contain_text("softmax.toml")
    first_row = page.locator(".diff:visible tr").first
    expect(first_row.locator(".text")).to_have_class(["text removed"])
    page.keyboard.press("s")
    expect(first_row.locator(".text")).to_have_class(["text removed", "text added"])
    shown = panel(page, "python").locator("pre:visible")
    expect(shown).to_contain_text("def case_1(")
    page.keyboard.press("n")
    expect(shown).to_contain_text("def case_2(")


def test_the_page_keeps_its_state(page, workspace):
    edit(workspace, "softmax", 'summary = "', 'summary = "New. ')
    (workspace / "specs/a.txt").write_text("another file")
    open_file(page, workspace, "softmax")
    expect(page.locator("#stale")).to_contain_text("out of date")
    other = panel(page, "changes").locator("details").filter(has_text="a.txt")
    expect(other).not_to_have_attribute("open", "")
    page.get_by_role("button", name="specs/a.txt").click()
    expect(other).to_have_attribute("open", "")
    page.keyboard.press("s")
    page.keyboard.press("n")
    panel(page, "passes")
    page.evaluate("scrollTo(0, 300)")
    panel(page, "tests")
    assert page.evaluate("scrollY") == 0
    panel(page, "passes")
    assert page.evaluate("scrollY") == 300
    page.reload()
    expect(page.locator("#split")).to_be_checked()
    assert page.evaluate("document.getElementById('case').selectedIndex") == 1


def test_the_page_fits_a_phone(page, workspace):
    page.set_viewport_size({"width": 380, "height": 700})
    open_file(page, workspace, "gelu")
    for tab in TABS:
        panel(page, tab)
        screenshot(page, f"phone-{tab}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, tab


def test_a_failing_op_has_its_page(page, workspace):
    own_op = 'function = "other"\nformula = "-take(input, index, dim)"'
    edit(workspace, "gather_dim", 'function = "gather"', own_op)
    open_file(page, workspace, "gather_dim")
    expect(page.locator("#status")).to_have_text(re.compile("Fails in"))
    expect(page.get_by_role("row").filter(has_text="runtime and simulator")).to_contain_text(
        "disagrees"
    )
    screenshot(page, "failing")
    expect(panel(page, "python")).to_contain_text("ttnn.other(")


@pytest.mark.parametrize(
    "formula", ["take(input,", f"{MARKUP}take(input,"], ids=["sound", "broken"]
)
def test_spec_text_stays_text(page, workspace, formula):
    edit(workspace, "gather_dim", "take(input,", formula)
    edit(workspace, "gather_dim", 'summary = "', f'# {MARKUP}\nsummary = "{MARKUP}')
    (workspace / "specs/<img src=x>.txt").write_text(MARKUP)
    open_file(page, workspace, "gather_dim")
    expect(page.locator(".summary, #tests .error").first).to_contain_text(MARKUP)
    screenshot(page, f"markup-{len(formula)}")
    expect(panel(page, "changes")).to_contain_text(f"# {MARKUP}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_each_tab_in_light_and_dark(page, workspace):
    edit(workspace, "selu", 'summary = "', 'summary = "SELU. ')
    open_file(page, workspace, "selu")
    expect(panel(page, "accuracy").locator("polyline").first).to_be_visible()
    backgrounds = set()
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        for tab in TABS:
            panel(page, tab)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            screenshot(page, f"{scheme}-{tab}")
    assert len(backgrounds) == 2


def screenshot(page, name):
    if folder := os.environ.get("OPSMITH_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")
