vim.lsp.config("vinv", {
  cmd = { "vinv", "lsp" },
  filetypes = { "python" },
  root_markers = { ".vinv", "vinv.toml", ".git" },
})
vim.lsp.enable("vinv")
