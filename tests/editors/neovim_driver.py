"""Drives a headless Neovim that has the repository as a plugin."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pynvim
from editor_support import PATH_WITH_SERVER, TOOLS, eventually, find_program, running

SCREEN = """
vim.cmd("redraw")
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do
    cells[column] = vim.fn.screenstring(row, column)
  end
  rows[row] = vim.trim(table.concat(cells))
end
return rows
"""

FLOATING_TEXT = """
local lines = {}
for _, window in ipairs(vim.api.nvim_list_wins()) do
  if vim.api.nvim_win_get_config(window).relative ~= "" then
    vim.list_extend(lines, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false))
  end
end
return table.concat(lines, "\\n")
"""

CHOOSE_FIX = """
local title, typed = ...
vim.ui.select = function(items, options, choose)
  local chosen = vim.iter(items):find(function(item)
    return options.format_item(item):find(title, 1, true)
  end)
  _G.repeat_fix = function()
    choose(chosen)
  end
  choose(chosen)
end
vim.ui.input = function(_, answer)
  answer(typed)
end
vim.notify = function(message)
  vim.g.notified = message
end
vim.lsp.buf.code_action()
"""

# Building candle for its build scripts and `cargo check` would take minutes, and hints need neither.
RUST_ANALYZER_SETTINGS = {
    "cargo": {"buildScripts": {"enable": False}, "sysrootSrc": str(TOOLS / "rust-src/lib/rustlib/src/rust/library")},
    "procMacro": {"enable": False},
    "cachePriming": {"enable": False},
    "checkOnSave": False,
}


class Neovim:
    def __init__(self, api: pynvim.Nvim):
        self.api = api

    def configure(self, config: dict) -> None:
        self.api.exec_lua('vim.lsp.config("candle_ls", ...)', config)

    def enable_rust_analyzer(self) -> None:
        config = {
            "cmd": [str(find_program("rust-analyzer"))],
            "filetypes": ["rust"],
            "root_markers": ["Cargo.lock"],
            "settings": {"rust-analyzer": RUST_ANALYZER_SETTINGS},
        }
        self.api.exec_lua('vim.lsp.config("rust_analyzer", ...); vim.lsp.enable("rust_analyzer")', config)

    def open(self, file: Path) -> None:
        self.api.command(f"edit {self.api.call('fnameescape', str(file))}")

    def clients(self) -> list[str]:
        return sorted(self.api.exec_lua("return vim.tbl_map(function(c) return c.name end, vim.lsp.get_clients())"))

    def go_to(self, text: str) -> tuple[int, int]:
        """Puts the cursor on the first `text`, and returns its row and byte column from 0."""
        row, line = next((row, line) for row, line in enumerate(self.api.current.buffer[:]) if text in line)
        column = line.encode().index(text.encode())
        self.api.current.window.cursor = (row + 1, column)
        return row, column

    def replace(self, old: str, new: str) -> None:
        row, column = self.go_to(old)
        self.api.current.buffer.api.set_text(row, column, row, column + len(old.encode()), new.split("\n"))

    def expect_drawn(self, *texts: str) -> None:
        """Waits for a row of the screen that has all the texts in this order."""

        def check():
            rows = [row for row in self.api.exec_lua(SCREEN) if texts[0] in row]
            assert any(has_in_order(row, texts) for row in rows), f"{texts} are not in {rows}"

        eventually(check)

    def expect_not_drawn(self, text: str) -> None:
        def check():
            rows = [row for row in self.api.exec_lua(SCREEN) if text in row]
            assert not rows, rows

        eventually(check)

    def expect_notified(self, text: str) -> None:
        def check():
            assert text in self.api.vars.get("notified", "")

        eventually(check)

    def expect_hover(self, at: str, *texts: str) -> None:
        def check():
            self.go_to(at)
            shown = self.api.exec_lua(FLOATING_TEXT)
            if not all(text in shown for text in texts):
                self.api.command("fclose!")
                self.api.exec_lua("vim.lsp.buf.hover({ silent = true, focusable = false })")
                self.api.command("sleep 500m")
                raise AssertionError(f"{texts} are not in the hover:\n{shown}")

        eventually(check)
        self.api.command("fclose!")

    def fix(self, at: str, title: str, typed: str | None = None) -> None:
        """Chooses a quick fix from the list that `gra` shows, and answers its question."""
        self.go_to(at)
        self.api.exec_lua(CHOOSE_FIX, title, typed)

    def repeat_fix(self) -> None:
        """Applies the last fix as it was offered then, without asking the server again."""
        self.api.exec_lua("repeat_fix()")

    def expect_problems(self, *expected: tuple[str, str]) -> None:
        """Waits until our errors and warnings are just these, each a code and some text of its line."""

        def check():
            lines = self.api.current.buffer[:]
            found = self.api.exec_lua("return vim.diagnostic.get(0, { severity = { min = 'WARN' } })")
            ours = sorted((d["lnum"], d["code"]) for d in found if d.get("source") == "candle-ls")
            wanted = sorted((row, code) for code, text in expected for row, line in enumerate(lines) if text in line)
            assert len(wanted) == len(expected)
            assert ours == wanted, f"{ours} != {wanted}"

        eventually(check)


def has_in_order(row: str, texts: tuple[str, ...]) -> bool:
    for text in texts:
        _, found, row = row.partition(text)
        if not found:
            return False
    return True


@contextmanager
def start_neovim(home: Path, plugin: Path) -> Iterator[Neovim]:
    """`plugin` is the folder that holds lsp/candle_ls.lua."""
    env = os.environ | {"PATH": PATH_WITH_SERVER, "XDG_STATE_HOME": str(home), "XDG_CACHE_HOME": str(home)}
    # A socket's path has to be shorter than pytest's folders can be.
    with TemporaryDirectory() as short:
        socket = Path(short, "nvim")
        with running([find_program("nvim"), "--headless", "--clean", "-n", "--listen", socket], env, home / "nvim.log"):

            def listens():
                assert socket.exists()

            eventually(listens)
            with closing(pynvim.attach("socket", path=str(socket))) as api:
                api.command("set lines=170 columns=240 nowrap")
                api.exec_lua("vim.opt.runtimepath:prepend(...)", str(plugin))
                api.exec_lua('vim.lsp.enable("candle_ls"); vim.lsp.inlay_hint.enable()')
                yield Neovim(api)
