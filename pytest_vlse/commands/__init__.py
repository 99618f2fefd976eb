"""The subcommands of `vlse`, one a module."""
