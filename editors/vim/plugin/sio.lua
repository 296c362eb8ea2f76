-- Starts `sio lsp` for .sio files, in Neovim 0.11 and later. To do without: `vim.g.sio_lsp = false`.
if vim.g.sio_lsp == false or vim.fn.has('nvim-0.11') == 0 then
  return
end

vim.lsp.enable('sio')

-- On Linux, Neovim watches no files for a server, so it is told here that a catalog may have changed.
vim.api.nvim_create_autocmd('BufWritePost', {
  group = vim.api.nvim_create_augroup('sio', {}),
  pattern = '*.yaml',
  callback = function(event)
    local change = { uri = vim.uri_from_bufnr(event.buf), type = vim.lsp.protocol.FileChangeType.Changed }
    for _, client in ipairs(vim.lsp.get_clients({ name = 'sio' })) do
      client:notify('workspace/didChangeWatchedFiles', { changes = { change } })
    end
  end,
})
