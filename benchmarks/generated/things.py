"""Firms, works, products, homes, papers and shops, each with its look-alikes."""

import re

from benchmarks.generated.family import Dice, Family, Row

FORMS = "Inc. Ltd LLC GmbH PLC Corp. Corporation Limited Company S.A. AG"
TRADES = (
    "Motors Mills Electric Airlines Bank Foods Energy Media Software Logistics Insurance Steel "
    "Capital Health Systems Chemicals Shipping Mining Telecom Dynamics Express Hotels Paper"
)
BROAD = "General United National American Royal First Pacific Northern International Western"
BODIES = "Association Institute Council Society Authority Trust Federation University Agency"
SHORT = {
    "International": "Intl",
    "National": "Natl",
    "Association": "Assn",
    "University": "Univ.",
    "Institute": "Inst.",
    "and": "&",
    "Street": "St",
    "Road": "Rd",
    "Avenue": "Ave",
    "Lane": "Ln",
    "Flat": "Apt",
}
ROMAN = dict(zip("234567", ("II", "III", "IV", "V", "VI", "VII"), strict=True))
GOODS = "Camera Printer Monitor Speaker Router Kettle Drill Headphones Keyboard Blender Lamp"
TRAITS = "Wireless Digital Compact Portable Pro Smart Stereo Cordless Black Silver White Red"
SHOPS = "Bakery Pharmacy Coffee Books Garage Market Fitness Dental"


def _replaced(text: str, words: dict[str, str]) -> str:
    return " ".join(words.get(word, word) for word in text.split())


def _without_form(name: str) -> str:
    return " ".join(word for word in name.split() if word not in FORMS.split())


def _firm(dice: Dice) -> Row:
    own = dice.choice((dice.coined, dice.coined, dice.fake.last_name))()
    broad, trade, body, form = map(dice.pick, (BROAD, TRADES, BODIES, FORMS))
    names = (
        f"{own} {form}",
        f"{own} {trade} {form}",
        f"{own} {trade} {form}",
        f"{own} and {dice.fake.last_name()} {form}",
        f"{broad} {dice.word()} {trade} {form}",
        f"{own} {broad} {trade} {body}",
        f"{broad} {body} of {dice.word()} and {dice.word()}",
    )
    return {
        "name": dice.choice(names),
        "city": dice.skewed(dice.towns),
        "phone": "0" + dice.digits(9),
    }


def _other_word(text: str, dice: Dice, new: str) -> str:
    words = _without_form(text).split()
    places = [n for n, word in enumerate(words) if word[0].isupper() and word != new]
    return text.replace(words[dice.choice(places or [0])], new, 1)


def _acronym(row: Row, dice: Dice) -> Row:
    initials = [word[0] for word in _without_form(row["name"]).split() if word[0].isupper()]
    return {"name": "".join(initials)} if len(initials) > 2 else {}


def _bare(row: Row, dice: Dice) -> Row:
    words = _without_form(row["name"]).split()
    return {"name": words[0]} if len(words) == 2 and words[1] in TRADES else {}


def _rebranded(row: Row, dice: Dice) -> Row:
    """It is rare, but a firm does change a word of its name."""
    own = _bare(row, dice)
    return {"name": f"{own['name']} {dice.pick(TRADES)}"} if own and dice.chance(0.3) else {}


FIRMS = Family(
    _firm,
    relatives={
        "one word": lambda row, dice: (
            _firm(dice)
            | {
                "name": _other_word(
                    row["name"], dice, dice.choice((dice.pick(TRADES), dice.coined()))
                )
            }
        ),
    },
    variants={
        "no form": lambda row, dice: {"name": _without_form(row["name"])},
        "other form": lambda row, dice: {
            "name": f"{_without_form(row['name'])} {dice.pick(FORMS)}"
        },
        "shortened": lambda row, dice: {"name": _replaced(row["name"], SHORT)},
        "group": lambda row, dice: {
            "name": _without_form(row["name"]) + dice.pick("_Group _Holdings")
        },
        "acronym": _acronym,
        "rebranded": _rebranded,
        "bare": _bare,
    },
)


def _work(dice: Dice) -> Row:
    words = [dice.word(), dice.choice((dice.coined, dice.word))(), dice.word()][
        : dice.randint(2, 3)
    ]
    title = " ".join(words + [str(dice.randint(2, 4))] * dice.chance(0.2))
    maker = dice.skewed(dice.words).title() + " Studios"
    return {"title": title, "studio": maker, "year": str(dice.randint(1980, 2024))}


def _sequel(row: Row, dice: Dice) -> Row:
    stem, number = re.fullmatch(r"(.*?)(?: (\d+))?", row["title"]).groups("1")
    year = int(row["year"]) + dice.randint(1, 4)
    return {"title": f"{stem} {int(number) + 1}", "year": str(year)}


WORKS = Family(
    _work,
    relatives={"sequel": _sequel},
    variants={
        "roman": lambda row, dice: {"title": _replaced(row["title"], ROMAN)},
        "article": lambda row, dice: {"title": "The " + row["title"]},
        "remark": lambda row, dice: {
            "title": row["title"] + dice.pick("_(film) _(game) _-_Deluxe")
        },
        "later": lambda row, dice: {"year": str(int(row["year"]) + 1)},
    },
)


def _product(dice: Dice) -> Row:
    brand, model = dice.skewed(dice.words[::9]).title(), f"{dice.letters(2)}-{dice.digits(3)}"
    words = [brand, dice.pick(TRAITS), dice.word(), dice.pick(GOODS), model]
    return {"name": " ".join(words), "brand": brand, "price": f"{dice.lognormvariate(4, 1):.2f}"}


def _other_model(row: Row, dice: Dice) -> Row:
    model = (int(row["name"][-3:]) + dice.choice((1, 10, 20, 100))) % 900 + 100
    price = float(row["price"]) * dice.uniform(0.8, 1.4)
    return {"name": f"{row['name'][:-3]}{model}", "price": f"{price:.2f}"}


def _retitled(row: Row, dice: Dice) -> Row:
    brand, *words, model = row["name"].split()
    words = dice.sample(words, max(len(words) - 1, 0)) + [dice.pick(TRAITS)] * dice.chance(0.5)
    return {"name": " ".join([brand, model.replace("-", ""), *words])}


PRODUCTS = Family(
    _product,
    relatives={"model": _other_model},
    variants={
        "retitled": _retitled,
        "repriced": lambda row, dice: {
            "price": f"{float(row['price']) * dice.uniform(0.8, 1.2):.2f}"
        },
    },
)


def _home(dice: Dice) -> Row:
    flat = f"Flat {dice.randint(1, 20)}{dice.choice(('', 'A', 'B'))}, " * dice.chance(0.5)
    street = f"{dice.fake.last_name()} {dice.pick('Street Road Avenue Lane')}"
    return {"address": f"{flat}{dice.randint(1, 150)} {street}", "postcode": dice.fake.postcode()}


def _next_door(row: Row, dice: Dice) -> Row:
    def other(found: re.Match[str]) -> str:
        return found[1] + chr(ord(found[2]) + 1) if found[2] else str(int(found[1]) + 2)

    return {"address": re.sub(r"(\d+)([A-Y]?)", other, row["address"], count=1)}


HOMES = Family(
    _home,
    relatives={"next door": _next_door},
    variants={
        "shortened": lambda row, _: {"address": _replaced(row["address"].replace(",", ""), SHORT)}
    },
)


def _paper(dice: Dice) -> Row:
    words = [dice.word().lower() for _ in range(dice.randint(3, 7))] + [dice.coined()]
    words.insert(2, dice.pick("of in for and"))
    authors = (
        f"{dice.fake.first_name()} {dice.fake.last_name()}" for _ in range(dice.randint(1, 3))
    )
    return {
        "title": " ".join(words).capitalize(),
        "authors": ", ".join(authors),
        "year": str(dice.randint(2005, 2020)),
        "doi": f"10.{dice.digits(4)}/{dice.coined().lower()}.{dice.digits(5)}",
    }


PAPERS = Family(
    _paper,
    relatives={
        "reply": lambda row, dice: _paper(dice) | {"title": "A reply to: " + row["title"]},
        "same authors": lambda row, dice: (
            _paper(dice)
            | {"title": _other_word(row["title"], dice, dice.coined()), "authors": row["authors"]}
        ),
    },
    variants={
        "initials": lambda row, _: {"authors": re.sub(r"(\w)\w+ (\w+)", r"\1. \2", row["authors"])},
        "cut short": lambda row, dice: {"title": row["title"].rsplit(" ", 1)[0]},
    },
)


def _moved(row: Row, dice: Dice, degrees: float) -> Row:
    return {axis: f"{float(row[axis]) + dice.gauss(0, degrees):.5f}" for axis in ("lat", "lon")}


def _shop(dice: Dice) -> Row:
    name = f"{dice.coined() if dice.chance(0.8) else dice.word()} {dice.pick(SHOPS)}"
    return {"name": name} | _moved({"lat": "50", "lon": "8"}, dice, 1)


PLACES = Family(
    _shop,
    relatives={"branch": lambda row, dice: _moved(row, dice, dice.choice((0.05, 1)))},
    variants={"surveyed": lambda row, dice: _moved(row, dice, 0.0003)},
    names=3,
)
