-- The language server, for `vim.lsp.enable`. Change any of this with `vim.lsp.config('sio', { ... })`.
return {
  cmd = { 'sio', 'lsp' },
  filetypes = { 'sio' },
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
}
