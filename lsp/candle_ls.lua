-- For Neovim 0.11 or later. Put this repository on 'runtimepath', or copy this file into lsp/ in your config folder,
-- then call vim.lsp.enable("candle_ls").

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
