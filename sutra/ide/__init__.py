"""Help while a program is being written: the language server, the REPL and notebooks."""
