"""One module for each `viveka` command: its arguments, and what it prints."""
