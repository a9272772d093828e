"""What commands print without `--json`. Each module has the name of its commands' module."""
