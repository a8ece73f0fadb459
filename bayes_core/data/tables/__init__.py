"""The table reader: bytes → text → cells → layout → schema → frame."""

from bayes_core.data.tables.reader import read_source, read_table

__all__ = ["read_source", "read_table"]
