"""The record's parts as files: in its folder, in an export, and in the journal of a running study."""
