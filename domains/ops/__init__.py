"""A coding agent's shell, with git and SQLite, all of it in this process."""
