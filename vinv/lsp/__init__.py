"""`vinv lsp`: the language server."""
