"""What the name of a column, attribute or IRI says about it."""

import re
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

# Best first: the first that a graph has is the one shown to people.
NAME_WORDS = (
    *("label", "name", "title", "nom", "titre", "titel", "nombre", "titulo", "título", "nome"),
    *("naam", "bezeichnung", "名称", "名前", "название", "surname", "firstname", "lastname"),
    *("fullname", "names", "labels", "alias", "aliases", "synonym", "synonyms"),
)
# What a table's rows are often of. A column that is called so is likely to name them.
THING_WORDS = (
    *("company", "firm", "business", "organization", "organisation", "institution", "supplier"),
    *("vendor", "customer", "client", "person", "product", "item", "address", "text"),
)
# Words before "name" that leave it the entity's own, as "capital name" does not.
OWN_NAME_WORDS = (
    *("pref", "preferred", "display", "full", "common", "official", "legal", "entity", "last"),
    *("family", "first", "given", "short", "long", "original", "native", "local", "birth"),
    *("alt", "alternate", "alternative", "other"),
)
LANGUAGE_WORDS = ("en", "de", "fr", "es", "it", "nl", "pt", "ru", "zh", "ja", "ko", "ar")

GIVEN_NAME = re.compile(
    r"(first|given|fore|christian|f) ?names?|first|given|vorname|pr[eé]nom|voornaam"
)
FAMILY_NAME = re.compile(r"(last|family|sur|l) ?names?|nachname|apellidos?|achternaam|cognome")


def local_name(iri: str) -> str:
    """The part of an IRI after its namespace; any other name as it is."""
    if "://" not in iri:
        return iri
    _, found, tail = iri.partition("/resource/")  # DBpedia's names may hold slashes
    return unquote(tail if found else re.split("[/#]", iri.rstrip("/#"))[-1])


@lru_cache(maxsize=65536)
def words(name: str) -> tuple[str, ...]:
    """`birthDate`, `BIRTH_DATE` and `http://x/P4_has_birth_date` all give (birth, date)."""
    name = re.sub(r"^[A-Z]\d+i?_(has_)?|^has(?=[A-Z_])", "", local_name(name))
    return tuple(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def name_rank(name: str) -> tuple[int, ...] | None:
    """Lower for an attribute that is more surely the entity's own name; None if it is not one."""
    parts = words(name)
    language = 0
    if len(parts) > 1 and parts[-1] in LANGUAGE_WORDS:
        parts, language = parts[:-1], 1 + LANGUAGE_WORDS.index(parts[-1])
    if not parts or parts[-1] not in NAME_WORDS or not set(parts[:-1]) <= set(OWN_NAME_WORDS):
        return None
    qualifier = 1 + OWN_NAME_WORDS.index(parts[0]) if len(parts) > 1 else 0
    return qualifier, NAME_WORDS.index(parts[-1]), language


def name_part(name: str) -> Literal["given_name", "family_name"] | None:
    """Which part of a person's name an attribute holds, if any."""
    plain = " ".join(words(name))
    return (
        "given_name"
        if GIVEN_NAME.fullmatch(plain)
        else "family_name"
        if FAMILY_NAME.fullmatch(plain)
        else None
    )


def is_heading(text: str) -> bool:
    """Whether a line on its own is more like the name of a column than like a value or a title."""
    *before, last = words(text) or ("",)
    named = len(before) < 3 and last in (*NAME_WORDS, "id", "description")
    return named or (text.isidentifier() and (text.islower() or last in THING_WORDS))


def by_name_rank(names: list[str]) -> list[str]:
    """The most name-like first."""
    return sorted(names, key=lambda name: (name_rank(name) or (len(OWN_NAME_WORDS) + 1,), name))
