"""The `trimmer` command."""
