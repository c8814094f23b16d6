"""Links and the other results, in the formats that other tools read."""

from moalign.app.export.formats import FORMATS, Format, FormatName, check, format_for, write

__all__ = ["FORMATS", "Format", "FormatName", "check", "format_for", "write"]
