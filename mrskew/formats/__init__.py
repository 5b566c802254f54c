"""The files that users keep. docs/formats.md describes them."""
