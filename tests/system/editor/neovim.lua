-- Edits p.sio as a user would, and writes what Neovim then shows to seen.json. heavy_neovim.py runs it.
local seen = {}

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), 'gave up waiting for ' .. what)
end

local function hints(buffer)
  return vim.tbl_map(function(each) return each.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = buffer }))
end

local function floating_text()
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    if vim.api.nvim_win_get_config(window).relative ~= '' then
      return table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false), '\n'), window
    end
  end
end

local function popup(show)
  show()
  await('a floating window', function() return floating_text() ~= nil end)
  local text, window = floating_text()
  vim.api.nvim_win_close(window, true)
  return text
end

vim.cmd.edit('p.sio')
local buffer = vim.api.nvim_get_current_buf()
await('a diagnostic', function() return #vim.diagnostic.get(buffer) > 0 end)
local problem = vim.diagnostic.get(buffer)[1]
local place = { problem.lnum, problem.col, problem.end_lnum, problem.end_col }
seen.problem = { vim.api.nvim_buf_get_text(buffer, place[1], place[2], place[3], place[4], {})[1], problem.message }

vim.api.nvim_win_set_cursor(0, { problem.lnum + 1, problem.col })
local client = vim.lsp.get_clients({ bufnr = buffer })[1]
local answer = client:request_sync('textDocument/completion', vim.lsp.util.make_position_params(0, 'utf-16'), 60000)
seen.completions = vim.tbl_map(function(item) return item.label end, answer.result)
vim.lsp.util.apply_text_edits({ answer.result[2].textEdit }, buffer, 'utf-16')
await('the diagnostic to go', function() return #vim.diagnostic.get(buffer) == 0 end)

vim.fn.search('streamMap')
seen.hover = popup(vim.lsp.buf.hover)
vim.fn.search('label)')
seen.signature = popup(vim.lsp.buf.signature_help)

await('hints', function() return #hints(buffer) > 0 end)
seen.hints = hints(buffer)
vim.cmd.split('p.yaml')
vim.api.nvim_buf_set_lines(0, 0, -1, false, { 'sources: { input: { rate: 7/s } }' })
vim.cmd('silent write | close')
await('new hints', function() return #hints(buffer) > 0 and not vim.deep_equal(hints(buffer), seen.hints) end)
seen.later_hints = hints(buffer)

vim.lsp.buf.definition()
await('the jump', function() return vim.fn.line('.') == 3 end)
vim.lsp.buf.rename('tag')
await('the renaming', function() return vim.fn.search('label', 'n') == 0 end)
vim.lsp.buf.format({ timeout_ms = 60000 })
vim.cmd('silent write')

vim.fn.writefile({ vim.json.encode(seen) }, 'seen.json')
