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

local function complain(message)
  vim.notify("candle-ls: " .. message, vim.log.levels.ERROR)
end

local function hash_of(path)
  local file = io.open(path, "rb")
  if file then
    local text = file:read("*a")
    file:close()
    return vim.fn.sha256(text)
  end
end

-- The server reads Cargo.toml from disk: its edits fit only the saved text, and do nothing until they are saved.
local function write_manifest(edit, client, hash)
  local buffer = vim.uri_to_bufnr((next(edit.changes)))
  if vim.bo[buffer].modified then
    return complain("Cargo.toml has unsaved changes. Save it, and try again.")
  end
  if hash and hash ~= hash_of(vim.api.nvim_buf_get_name(buffer)) then
    return complain("Cargo.toml has changed since this fix was offered. Ask for the fix again.")
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("silent edit") -- another program may have changed it since it was loaded
  end)
  vim.lsp.util.apply_workspace_edit(edit, client.offset_encoding)
  vim.api.nvim_buf_call(buffer, function()
    vim.bo.fixendofline = false
    vim.cmd("silent update")
  end)
end

-- A command that asks for one more parameter, and writes the edit with which the server answers.
local function asking(method, parameter, options_for)
  return function(command, context)
    local client, params = vim.lsp.get_client_by_id(context.client_id), command.arguments[1]
    local options = options_for(params)
    vim.ui.input(options, function(answer)
      if not answer or answer == "" then
        return
      end
      local is_path = options.completion == "file" and not answer:find("://", 1, true)
      params[parameter] = is_path and vim.fn.fnamemodify(answer, ":p") or answer
      client:request(method, params, function(failure, edit)
        if failure then
          complain("Nothing was changed. " .. failure.message)
        else
          write_manifest(edit, client)
        end
      end, context.bufnr)
    end)
  end
end

local commands = {
  ["candle-ls.editManifest"] = function(command, context)
    write_manifest(command.arguments[1], vim.lsp.get_client_by_id(context.client_id), command.arguments[2])
  end,
  ["candle-ls.pickCheckpoint"] = asking("candle-ls/bindCheckpoint", "checkpoint", function(params)
    return { prompt = "Checkpoint for " .. params.entry .. " (a path or hf://org/name): ", completion = "file" }
  end),
  ["candle-ls.pickConfig"] = asking("candle-ls/bindConfig", "config", function(params)
    return { prompt = "Config for " .. params.entry .. ": ", completion = "file" }
  end),
  ["candle-ls.setValue"] = asking("candle-ls/setValue", "value", function(params)
    return { prompt = "Value of " .. params.name .. ": " }
  end),
}

-- Neovim does not follow the link of a diagnostic's code.
vim.api.nvim_create_user_command("CandleExplain", function()
  for _, diagnostic in ipairs(vim.diagnostic.get(0, { lnum = vim.fn.line(".") - 1 })) do
    local link = diagnostic.source == "candle-ls" and vim.tbl_get(diagnostic, "user_data", "lsp", "codeDescription")
    if link then
      local page, line = link.href:match("^(.*)#L(%d+)$")
      return vim.cmd(("sview +%s %s | normal! zt"):format(line, vim.fn.fnameescape(vim.uri_to_fname(page))))
    end
  end
  complain("There is no finding on this line.")
end, { desc = "Explain the candle-ls finding on this line" })

---@type vim.lsp.Config
return {
  cmd = { "candle-ls", "server", "--stdio" },
  filetypes = { "rust" },
  root_markers = { "Cargo.lock", "Cargo.toml" },
  init_options = { clientPrompts = true },
  commands = commands,
  -- The server finds each file's workspace itself, so a jump into a dependency needs no second process.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
}
