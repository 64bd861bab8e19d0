"""A study as a folder of plain files. docs/record.md specifies the format."""
