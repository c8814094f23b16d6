"""What a sheet's XML says beyond the values that calamine gives."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import coordinate_to_tuple

ODS_PART = "mimetype"  # only an OpenDocument file has it
XLSX_PART = "xl/workbook.xml"
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A formula's cell, without a value. The empty string is one, in a cell of type `str`.
UNCALCULATED = (
    rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)

Place = tuple[int, int]  # row and column, from 0


@dataclass(frozen=True)
class Markup:
    digits: dict[Place, int] = field(default_factory=dict)  # 501 is shown as 00501 with five
    uncalculated: list[str] = field(default_factory=list)
    merges: list[tuple[Place, Place]] = field(default_factory=list)


def markup_of(archive: ZipFile, title: str) -> Markup:
    if XLSX_PART in archive.namelist():
        return _of_xlsx(archive, title)
    return _of_ods(archive, title) if ODS_PART in archive.namelist() else Markup()


def _of_xlsx(archive: ZipFile, title: str) -> Markup:
    def elements(part: str, path: str) -> list[ElementTree.Element]:
        found = part in archive.namelist()
        return ElementTree.fromstring(archive.read(part)).findall(path) if found else []

    sheets = {sheet.get("name"): sheet for sheet in elements(XLSX_PART, "{*}sheets/{*}sheet")}
    id = {name.rpartition("}")[2]: value for name, value in sheets[title].items()}["id"]
    targets = {each.get("Id"): each for each in elements("xl/_rels/workbook.xml.rels", "*")}
    sheet = archive.read("xl/" + re.sub("^/?xl/", "", targets[id].attrib["Target"]))
    formats = {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in elements("xl/styles.xml", "{*}numFmts/*")
    }
    digits = {}
    for number, style in enumerate(elements("xl/styles.xml", "{*}cellXfs/*")):
        if re.fullmatch("00+", code := formats.get(style.get("numFmtId"), "")):
            for name in re.findall(rb'<c (?=[^>]*\bs="%d")[^>]*?\br="(\w+)"' % number, sheet):
                row, column = coordinate_to_tuple(name.decode())
                digits[row - 1, column - 1] = len(code)
    formulas = re.findall(UNCALCULATED, sheet) if b"<f" in sheet else []
    return Markup(digits, [name.decode() for name in formulas])


def _of_ods(archive: ZipFile, title: str) -> Markup:
    def count(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{ODS_TABLE}number-{name}", 1))

    if b"number-rows-spanned" not in (content := archive.read("content.xml")):
        return Markup()
    tables = ElementTree.fromstring(content).iter(f"{ODS_TABLE}table")
    table = {each.get(f"{ODS_TABLE}name"): each for each in tables}[title]
    merges, row = [], 0
    for cells in table.iter(f"{ODS_TABLE}table-row"):
        column = 0
        for cell in cells:
            if (height := count(cell, "rows-spanned")) > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += count(cell, "columns-repeated")
        row += count(cells, "rows-repeated")
    return Markup(merges=merges)
