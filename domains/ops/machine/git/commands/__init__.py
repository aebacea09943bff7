"""Git's subcommands, grouped by what they work on."""
