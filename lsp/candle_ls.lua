-- For Neovim 0.11 or later. Put this repository on 'runtimepath', or copy this file into lsp/ in your config folder,
-- then call vim.lsp.enable("candle_ls").

local function refresh_hints(buffer)
  local method = "workspace/inlayHint/refresh"
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer, name = "candle_ls" })) do
    vim.lsp.handlers[method](nil, nil, { client_id = client.id, method = method })
  end
end

local last_hints = {}

local function refresh_changed_hints(buffer)
  if #vim.lsp.get_clients({ bufnr = buffer, name = "candle_ls" }) == 0 then
    return
  end
  local hints = vim.tbl_map(function(held)
    return { held.inlay_hint.position, held.inlay_hint.label }
  end, vim.lsp.inlay_hint.get({ bufnr = buffer }))
  if not vim.deep_equal(hints, last_hints[buffer]) then
    last_hints[buffer] = hints
    refresh_hints(buffer)
  end
end

-- These are not made in on_attach, which would replace the one that a user has set for all servers.
local group = vim.api.nvim_create_augroup("candle_ls", {})

-- Neovim draws a line's hints once for each edit, when the first server answers, so beside rust-analyzer the slower
-- server's hints would stay one edit late. A refresh makes it draw all that it holds.
vim.api.nvim_create_autocmd("LspRequest", {
  group = group,
  callback = function(event)
    local request = event.data.request
    if request.method == "textDocument/inlayHint" and request.type == "complete" then
      vim.schedule(function()
        refresh_changed_hints(request.bufnr)
      end)
    end
  end,
})

-- The server's refreshes skip hidden buffers, whose keys may have changed by an edit to another file.
vim.api.nvim_create_autocmd("BufWinEnter", {
  group = group,
  callback = function(event)
    refresh_hints(event.buf)
  end,
})

---@type vim.lsp.Config
return {
  cmd = { "candle-ls", "server", "--stdio" },
  filetypes = { "rust" },
  root_markers = { "Cargo.lock", "Cargo.toml" },
  -- The server finds each file's workspace itself, so a jump into a dependency needs no second process.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
}
