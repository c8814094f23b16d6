"""A table with a row for each entity."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from moalign.model.errors import InputError, argument
from moalign.model.graph.names import is_heading
from moalign.model.readers.attributes import infer_attributes, unified
from moalign.model.readers.build import Tables
from moalign.model.readers.columns import assign_roles, most_name_like, natural_key
from moalign.model.readers.files import Reading
from moalign.model.readers.ids import made_ids
from moalign.model.readers.layout import totals
from moalign.model.readers.options import READ_AS, Role
from moalign.model.readers.pictures import find_pictures, read_vectors


def read_entities(path: Path, table: pl.DataFrame, reading: Reading) -> Tables:
    if table.is_empty():
        raise InputError(f"{path} has no rows of data.")
    given = reading.typed.get(path, table)
    if summing := totals(table):
        names = table[summing].select(pl.coalesce(pl.col(pl.String))).to_series()
        reading.report(path, "rows of totals, skipped", names)
        is_entity = ~pl.int_range(pl.len()).is_in(summing)
        table, given = table.filter(is_entity), given.filter(is_entity)
    if table.width == 1 and not is_heading(table.columns[0]):
        name = table.columns[0]
        first = f'"{table[0, 0]}", is an entity' if name[:1] == "#" else f'"{name}", is the header'
        reading.note(path, f"it has a single column, whose first line, {first}.")
    empty = [column.name for column in table if not column.count()]
    reading.report(path, "empty columns", empty)
    table = table.drop(empty)
    roles = assign_roles(path, table, reading)
    ids = _ids(path, table, roles, reading)
    nameless = table.filter(ids.is_null()).select(pl.coalesce(pl.col(pl.String), pl.lit("")))
    reading.report(path, "rows without an id, skipped", nameless.to_series().head(ids.null_count()))
    reading.rows = _rows(given, ids, roles)
    table, ids = table.filter(ids.is_not_null()), ids.drop_nulls()
    repeated = ids.filter(ids.is_duplicated()).unique().sort()
    if len(rounded := repeated.filter(repeated.str.contains(r"^\d[.,]\d+E\+\d+$"))):
        raise InputError(
            f'{path}: several rows have the id "{rounded[0]}", a long number that a spreadsheet '
            "has rounded. Export the ids again, as text."
        )
    reading.report(path, "ids on several rows, each read as one entity", repeated)

    def having(*wanted: str | None) -> list[pl.Series]:
        return [table[name] for name, role in roles.items() if role in wanted]

    facts = _cells(ids, having(None, *READ_AS))
    attributes = infer_attributes(path, facts, reading)
    if "label" in roles.values():  # the user's choice of label replaces ours
        guessed = [n for n, how in attributes.items() if how.kind == "label" and not roles[n]]
        attributes |= {name: replace(attributes[name], kind="text") for name in guessed}
    elif all(how.kind != "label" for how in attributes.values()):
        texts = [n for n, how in attributes.items() if how.kind == "text" and not roles[n]]
        if label := most_name_like(table, texts):
            attributes[label] = replace(attributes[label], kind="label")
    reading.roles |= {name: role or attributes[name].kind for name, role in roles.items()}

    types = _cells(ids, having("type")).select("id", type=pl.col("text").str.extract_all("[^;|]+"))
    types = types.explode("type").filter(pl.col("type").str.strip_chars() != "")
    files = [column for column in having("picture") if column.dtype != pl.Binary]
    held = [column for column in having("picture") if column.dtype == pl.Binary]
    pictures = [find_pictures(path, _cells(ids, [] if held else files), reading)]
    pictures += [pl.DataFrame({"id": ids, "data": column}).drop_nulls() for column in held]
    tables = Tables(
        entities=ids.to_frame("id"),
        facts=facts,
        types=types.with_columns(unified(types["type"])),
        pictures=pl.concat(pictures, how="diagonal"),
        attributes=attributes,
    )
    for role in ("picture_vector", "text_vector"):
        columns = having(role)
        reading.report(path, f"further {role} columns, skipped", [c.name for c in columns[1:]])
        if columns:
            tables = replace(tables, **{role + "s": read_vectors(path, ids, columns[0])})  # type: ignore[arg-type]
    return tables


def _rows(given: pl.DataFrame, ids: pl.Series, roles: dict[str, Role | None]) -> pl.DataFrame:
    """Without pictures' bytes and vectors, which are stored anyway and make no sense in a cell."""
    shown = [
        column
        for column in given
        if column.dtype != pl.Binary and not (roles.get(column.name) or "").endswith("_vector")
    ]
    rows = pl.DataFrame(shown or [ids.alias("id")]).to_struct()
    return pl.DataFrame({"id": ids, "row": rows}).drop_nulls("id")


def _ids(
    path: Path, table: pl.DataFrame, roles: dict[str, Role | None], reading: Reading
) -> pl.Series:
    if name := next((name for name, role in roles.items() if role == "id"), None):
        if table[name].dtype != pl.String:
            raise InputError(f'{path}: column "{name}" holds lists, so it cannot be the id.')
        return table[name]
    key = natural_key(table, [name for name, role in roles.items() if role in (None, "label")])
    stand_in = f'"{key}" serves as one' if key else "each row gets one from its cells"
    reading.note(path, f"no id column, so {stand_in}. {argument('roles')} can name another.")
    read = [name for name, role in roles.items() if role != "skip"]
    return table[key] if key else made_ids(table.select(read or table.columns))


def _cells(ids: pl.Series, columns: list[pl.Series]) -> pl.DataFrame:
    """`id`, `attribute` and `text`, for each value in these columns."""
    parts = [Tables().facts]
    for column in columns:
        part = pl.DataFrame({"id": ids, "text": column})
        part = part.explode("text") if isinstance(column.dtype, pl.List) else part
        name = pl.lit(column.name).alias("attribute")
        parts.append(part.drop_nulls().select("id", name, pl.col("text").cast(pl.String)))
    return pl.concat(parts)
