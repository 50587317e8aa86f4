"""Front ends for people: the REPL, notebooks, the language server and highlighting."""
