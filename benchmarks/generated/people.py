"""People, with their households and namesakes."""

from datetime import date, timedelta

from benchmarks.generated.family import Dice, Family, Row
from moalign.model.readers.people import nicknames

COMMON_SURNAMES = "Smith Jones Brown Garcia Nguyen Patel"


def _born(dice: Dice) -> str:
    return str(date(1935, 1, 1) + timedelta(dice.randrange(70 * 365)))


def _own(dice: Dice, sex: str) -> Row:
    """What even twins do not share."""
    first = dice.fake.first_name_female() if sex == "F" else dice.fake.first_name_male()
    email = f"{first}.{dice.coined()}@example.org".lower().replace(" ", "")
    return {"first_name": first, "sex": sex, "email": email, "member_no": "M" + dice.digits(7)}


def _home(dice: Dice) -> Row:
    return {
        "address": f"{dice.randint(1, 200)} {dice.fake.street_name()}",
        "city": dice.skewed(dice.towns),
        "postcode": dice.fake.postcode(),
        "phone": f"0{dice.digits(3)} {dice.digits(6)}",
    }


def _person(dice: Dice) -> Row:
    own = _own(dice, dice.pick("F M"))
    last = dice.pick(COMMON_SURNAMES) if dice.chance(0.15) else dice.fake.last_name()
    return {"first_name": "", "last_name": last, "dob": _born(dice)} | own | _home(dice)


def _junior(row: Row, dice: Dice) -> Row:
    born = f"{int(row['dob'][:4]) + dice.randint(20, 35)}{_born(dice)[4:]}".replace(
        "02-29", "03-01"
    )
    names = {"first_name": row["first_name"], "last_name": row["last_name"] + dice.pick("_Jr. _II")}
    return _own(dice, row["sex"]) | names | {"dob": born}


def _nickname(row: Row, dice: Dice) -> Row:
    first = row["first_name"].lower()
    known = sorted(short for name, short in nicknames() if name == first)
    return {"first_name": dice.choice(known).title()} if known else {}


def _day_for_month(row: Row, dice: Dice) -> Row:
    year, month, day = row["dob"].split("-")
    return {"dob": f"{year}-{day}-{month}"} if int(day) <= 12 else {}


def _only(row: Row, *kept: str) -> Row:
    return {column: row[column] for column in kept}


PEOPLE = Family(
    _person,
    relatives={
        "twin": lambda row, dice: _own(dice, dice.pick("F M")),
        "spouse": lambda row, dice: _own(dice, "FM"[row["sex"] == "F"]) | {"dob": _born(dice)},
        "junior": _junior,
        "namesake": lambda row, dice: _person(dice) | _only(row, "first_name", "last_name", "sex"),
        "birthday": lambda row, dice: _person(dice) | _only(row, "dob", "city"),
    },
    variants={
        "nickname": _nickname,
        "initial": lambda row, dice: {"first_name": row["first_name"][0] + "."},
        "middle": lambda row, dice: {"first_name": f"{row['first_name']} {dice.letters(1)}."},
        "swapped": lambda row, _: {"first_name": row["last_name"], "last_name": row["first_name"]},
        "day for month": _day_for_month,
        "moved": lambda row, dice: _home(dice),
        "placeholder": lambda row, dice: {"dob": "1900-01-01", "phone": "0000000000"},
    },
    names=2,
    locales=("en_US", "en_GB", "en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "pl_PL"),
)
