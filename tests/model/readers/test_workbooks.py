import io
import zipfile

import openpyxl
import pytest
import xlwt

from moalign.model.errors import InputError

ROWS = [["id", "name", "city"], ["a", "Ann", "Rome"], ["b", "Bob", None], ["c", "Cy", "Oslo"]]
MERGED = {
    "a": {"name": "Ann", "city": "Rome"},
    "b": {"name": "Bob", "city": "Rome"},
    "c": {"name": "Cy", "city": "Oslo"},
}
STRICT = {
    b"schemas.openxmlformats.org/%b/2006/%b" % part: b"purl.oclc.org/ooxml/%b/%b" % part
    for part in ((b"spreadsheetml", b"main"), (b"officeDocument", b"relationships"))
}


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(rows, *merges, changes=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    parts = {name: zipfile.ZipFile(file).read(name) for name in zipfile.ZipFile(file).namelist()}
    for old, new in (changes or {}).items():
        assert any(old in content for content in parts.values())
        parts = {name: content.replace(old, new) for name, content in parts.items()}
    return zipped(parts)


def xls():
    sheet = (book := xlwt.Workbook()).add_sheet("People")
    for row, cells in enumerate(ROWS):
        for column, text in enumerate(cells):
            if text:
                sheet.write_merge(row, row + (text == "Rome"), column, column, text)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods():
    def cell(text):
        span = 'table:number-rows-spanned="2"' * (text == "Rome")
        start = f'<table:table-cell {span} office:value-type="string">'
        full = f"{start}<text:p>{text}</text:p></table:table-cell>"
        return full if text else "<table:covered-table-cell/>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f"""<office:document-content {names}><office:body><office:spreadsheet>
<table:table table:name="People">{rows}</table:table>
</office:spreadsheet></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


BOOKS = {
    "t.xlsx": lambda: xlsx(ROWS, "C2:C3"),
    "strict.xlsx": lambda: xlsx(ROWS, "C2:C3", changes=STRICT),
    "title.xlsx": lambda: xlsx([["Our people"], [], *ROWS], "A1:C2", "C4:C5"),
    "two-rows.xlsx": lambda: xlsx(
        [["id", "About"], [None, "name", "city"], *ROWS[1:]], "A1:A2", "B1:C1", "C3:C4"
    ),
    "t.xls": xls,
    "t.ods": ods,
}


@pytest.mark.parametrize("name", BOOKS)
def test_a_merged_cell_holds_for_each_of_its_rows_in_any_workbook(read, values, name):
    assert values(read(BOOKS[name](), name)) == MERGED


def test_a_heading_that_two_groups_share_keeps_their_names(read, values):
    rows = [["id", "Home", None, "Work"], [None, "city", "zip", "city"], ["a", "X", "Y", "Z"]]
    assert values(read(xlsx(rows), "t.xlsx")) == {
        "a": {"home city": "X", "zip": "Y", "work city": "Z"}
    }


def test_an_escaped_line_break_is_one(read, values):
    book = xlsx(ROWS[:2], changes={b"Ann": b"Ann_x000D_\nLee"})
    assert values(read(book, "t.xlsx"))["a"]["name"] == "Ann Lee"


def test_a_formula_gives_its_stored_value_and_is_refused_without_one(read, values):
    rows = [["id", "name", "size"], ["a", "Ann", "=1+2"]]
    stored = xlsx(rows, changes={b"</f><v />": b"</f><v>3</v>"})
    assert values(read(stored, "t.xlsx"))["a"]["size"] == 3
    with pytest.raises(InputError, match='formulas in "C2" have no stored values'):
        read(xlsx(rows), "t.xlsx")
