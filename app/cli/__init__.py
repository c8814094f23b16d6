"""The `moalign` command."""
