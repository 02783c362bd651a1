"""Drives VS Code, served by code-server on loopback, through Chromium."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from editor_support import PATH_WITH_SERVER, REPOSITORY, TIMEOUT_SECONDS, eventually, find_program, running
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)

ATTEMPT_MILLISECONDS = 5000
USER_SETTINGS = "code-server/User/settings.json"
# In a browser, the extension is on the remote side, and only that side's settings may hold a program's path.
REMOTE_SETTINGS = "code-server/Machine/settings.json"
QUIET_SETTINGS = {
    "breadcrumbs.enabled": False,
    "chat.disableAIFeatures": True,
    "editor.fontFamily": "DejaVu Sans Mono",
    "editor.fontSize": 13,
    "editor.hover.above": False,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "extensions.ignoreRecommendations": True,
    # code-server saves by itself, which desktop VS Code does not.
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "workbench.colorTheme": "Dark Modern",
    "workbench.editor.useModal": "off",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
}


class VSCode:
    def __init__(self, page: Page, home: Path):
        self.page = page
        self.home = home
        self.status = page.locator('.statusbar-item[id="candle-ls.candle-ls.checkpoint"]')
        self.notifications = page.locator(".notifications-toasts")
        self.tree = page.locator(".part.sidebar").get_by_role("tree")
        self.sidebar = page.locator(".part.sidebar")
        self.active_tab = page.locator(".tabs-container .tab.active")

    def line(self, text: str) -> Locator:
        """The first line with this text, as drawn: its hints are part of it."""
        return self.page.locator(".editor-instance .view-line", has_text=text).first

    def row(self, label: str) -> Locator:
        name = self.page.locator(".label-name").get_by_text(label, exact=True)
        return self.tree.get_by_role("treeitem").filter(has=name).first

    def expand(self, *labels: str) -> None:
        def attempt():
            for row in map(self.row, labels):
                if row.get_attribute("aria-expanded") != "true":
                    row.locator(".monaco-tl-twistie").click()
                expect(row).to_have_attribute("aria-expanded", "true", timeout=ATTEMPT_MILLISECONDS)

        eventually(attempt)

    def run(self, command: str) -> None:
        self.quick_open(f">{command}", command)

    def quick_open(self, typed: str, label: str) -> None:
        """The list is filled once, perhaps before an extension's commands or a folder's files are known."""

        def attempt():
            self.page.keyboard.press("F1")
            self.page.locator(".quick-input-box input").fill(typed, timeout=ATTEMPT_MILLISECONDS)
            self.choice(label).click(timeout=ATTEMPT_MILLISECONDS)

        eventually(attempt, retried=PlaywrightTimeout)

    def choice(self, label: str) -> Locator:
        return self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first

    def open(self, file: Path) -> None:
        self.quick_open(str(file), file.name)

    def go_to(self, file: Path, text: str) -> None:
        """Puts the cursor before the first `text` of the open file, as it is on disk."""
        before = file.read_text().partition(text)[0].split("\n")
        self.quick_open(f":{len(before)}:{len(before[-1]) + 1}", f"line {len(before)}")
        self.expect_cursor_on_line(len(before))

    def replace(self, file: Path, old: str, typed: str) -> None:
        self.go_to(file, old)
        for _ in old:
            self.page.keyboard.press("Delete")
        self.page.keyboard.type(typed)

    def answer(self, placeholder: str, text: str) -> None:
        self.page.get_by_placeholder(placeholder).fill(text)
        self.page.keyboard.press("Enter")

    def browse(self, *steps: str) -> None:
        """In the file dialog of a remote window, which is a quick pick."""
        for step in steps:
            self.page.locator(".quick-input-list").get_by_text(step, exact=True).click()

    def set_setting(self, name: str, value: str) -> None:
        self.run("Preferences: Open Remote Settings (127.0.0.1")
        self.page.locator(".settings-header .monaco-editor").click()
        self.page.keyboard.insert_text(f"@id:{name}")
        self.page.locator(f'.setting-item-contents[data-key="{name}"] input').fill(value)

        def saved():
            assert name in (self.home / REMOTE_SETTINGS).read_text()

        eventually(saved)
        self.run("View: Close Editor")

    def expect_problems(self, errors: int, warnings: int | None = None) -> None:
        counts = re.compile(rf"^\s*{errors}\s+{'[0-9]+' if warnings is None else warnings}\b")
        expect(self.page.locator('[id="status.problems"]')).to_have_text(counts)

    def expect_clipboard(self, text: str) -> None:
        def check():
            assert self.page.evaluate("navigator.clipboard.readText()") == text

        eventually(check)

    def expect_in_log(self, text: str, times: int) -> None:
        def check():
            log = "".join(file.read_text() for file in self.home.glob("code-server/logs/**/candle-ls.log"))
            assert log.count(text) == times, log

        eventually(check)

    def expect_cursor_on_line(self, number: int) -> None:
        expect(self.page.locator('[id="status.editor.selection"]')).to_contain_text(f"Ln {number},")

    def press_until(self, keys: str, appears: Locator) -> None:
        """A widget that opens before the server has caught up does not fill in later, so it is opened again."""

        def attempt():
            self.page.keyboard.press("Escape")
            for key in keys.split():
                self.page.keyboard.press(key)
            expect(appears).to_be_visible(timeout=ATTEMPT_MILLISECONDS)

        eventually(attempt)

    def hover(self, text: str) -> Locator:
        """Opens the hover at the cursor, and waits for `text` in it."""
        hover = self.page.locator(".monaco-hover:visible", has_text=text)
        self.press_until("Control+k Control+i", hover)
        return hover

    def follow_code_link(self, code: str) -> None:
        """A hover closes when the editor draws its line again, so it may have to be opened once more."""

        def click():
            try:
                self.hover(code).locator("a.code-link").click(timeout=3000)
            except PlaywrightTimeout as error:
                raise AssertionError(f"the link of {code} went away") from error

        eventually(click)

    def fix(self, title: str) -> None:
        self.select_fix(title)
        self.page.keyboard.press("Enter")

    def select_fix(self, title: str) -> None:
        action = self.page.locator(".action-widget .monaco-list-row.action", has_text=title)
        self.press_until("Control+.", action)

        def focus():
            self.page.keyboard.press("ArrowDown")
            assert "focused" in action.get_attribute("class")

        eventually(focus)

    def complete(self, label: str) -> None:
        self.press_until("Control+Space", self.page.locator(".suggest-widget .monaco-list-row.focused", has_text=label))
        self.page.keyboard.press("Enter")


def install_extension(folder: Path) -> Path:
    """Builds the VSIX as a user would, and returns an extensions folder that has it."""
    vsix, extensions = folder / "candle-ls.vsix", folder / "extensions"
    package = ["npm", "run", "package", "--", "--out", vsix]
    subprocess.run(package, cwd=REPOSITORY / "client-vscode", env=os.environ | {"PATH": PATH_WITH_SERVER}, check=True)
    install = [find_program("code-server"), "--extensions-dir", extensions, "--install-extension", vsix]
    subprocess.run(install, env=code_server_environment(folder, PATH_WITH_SERVER), check=True)
    return extensions


def code_server_environment(home: Path, path: str) -> dict[str, str]:
    return os.environ | {
        # The launcher runs the first `node` on PATH, and needs the one that came with it.
        "PATH": f"{find_program('code-server').parent}{os.pathsep}{path}",
        "XDG_CONFIG_HOME": str(home),
        "XDG_DATA_HOME": str(home),
        "EXTENSIONS_GALLERY": "{}",
        # Without this, VS Code takes PATH from a login shell.
        "VSCODE_CLI": "1",
    }


@contextmanager
def start_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=find_program("chromium"), args=flags)


@contextmanager
def start_vscode(
    browser: Browser,
    extensions: Path,
    home: Path,
    workspace: Path,
    file: Path,
    *,
    settings: dict | None = None,
    path: str = PATH_WITH_SERVER,
    trusted: bool = True,
    env: dict[str, str] | None = None,
) -> Iterator[VSCode]:
    """`workspace` is a folder or a .code-workspace file. A picture of the window is left in `home`."""
    for name, values in {USER_SETTINGS: QUIET_SETTINGS, REMOTE_SETTINGS: settings or {}}.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(json.dumps(values))
    command = [find_program("code-server"), "--extensions-dir", extensions, "--bind-addr", "127.0.0.1:0"]
    command += ["--auth", "none", "--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    command += ["--disable-workspace-trust"] if trusted else []
    log = home / "code-server.log"
    with running(command, code_server_environment(home, path) | (env or {}), log):
        address = wait_for_address(log)
        query = {
            "folder" if workspace.is_dir() else "workspace": workspace,
            "payload": json.dumps([["openFile", f"vscode-remote://{urlsplit(address).netloc}{file}"]]),
        }
        clipboard = ["clipboard-read", "clipboard-write"]
        with browser.new_context(viewport={"width": 1360, "height": 760}, permissions=clipboard) as context:
            context.set_default_timeout(TIMEOUT_SECONDS * 1000)
            page = context.new_page()
            page.goto(f"{address}?{urlencode(query)}")
            try:
                expect(page.locator(".editor-instance .view-line").first).to_be_visible()
                yield VSCode(page, home)
            finally:
                page.screenshot(path=home / "window.png")


def wait_for_address(log: Path) -> str:
    pattern = re.compile(r"listening on (http://127\.0\.0\.1:\d+/)")

    def listens():
        assert pattern.search(log.read_text()), log.read_text()

    eventually(listens)
    return pattern.findall(log.read_text())[0]
