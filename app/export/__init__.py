"""Links, unmatched entities and embeddings, in the formats that other tools read."""

from app.export.formats import FORMATS, Format, format_for, write_links, write_table

__all__ = ["FORMATS", "Format", "format_for", "write_links", "write_table"]
