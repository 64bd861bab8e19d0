"""What a column's name suggests. The values decide wherever they can."""

import re
from collections.abc import Set


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_IDS = _set("id uid uuid guid pid key index idx identifier unnamed rowid serial")
_PEOPLE = "customer|client|patient|subject|subj|user|participant|person|individual|respondent"
_OWNERS = f"{_PEOPLE}|account|member|employee|order|case|record|row|invoice"
_OWNER_NAME = re.compile(f"({_OWNERS}) ?(id|no|nr|num|number|code)|{_PEOPLE}")

REFERENCES = _set("ticket invoice receipt order ref reference no nr code key serial sequence seq txn transaction")
AMOUNTS = _set(
    "salary income wage pay price cost amount value revenue balance miles mileage population pop sales total count "
    "size area weight height volume distance age rank score"
)
UNITS = _set(
    "child student pupil teacher prof doctor worker player driver rater speaker mother family household firm company "
    "school hospital clinic animal rat mouse dog cow pig chick bird litter herd plant tree batch specimen device unit "
    "volunteer infant employee athlete sire nest brood cage plot lot"
)
# New rows keep coming from the places that are known.
PLACES = _set(
    "zip zipcode postcode postal place town city neighborhood neighbourhood suburb district borough county region "
    "province state country area location store shop branch"
)
COORDINATES = _set("latitude longitude lat lon lng")

DATES = _set("date day time datetime timestamp dt ts when week month period datum")
YEARS = _set("year yr yyyy fy fyear jahr anno annee season")
PARTS_OF_A_YEAR = (_set("quarter qtr month mon mnth mo week wk"), _set("day"))
COUNTERS = _set("t step timestep tick trend instant period")
STEPS = DATES | YEARS | PARTS_OF_A_YEAR[0] | COUNTERS | _set("hour minute")
OCCASIONS = STEPS | _set(
    "visit wave round session occasion trial age hr days weeks months years hours minutes times cycles"
)
# Words that leave a period a period: "year sold" is one, and "year built" describes the house.
_QUALIFIERS = _set(
    "of the sale sold order purchase fiscal calendar survey data report obs no nr num number index idx id"
)
ORIGINS = _set("birth birthday birthdate born dob built founded")
ENDINGS = _set(
    "end ended closed cancel cancelled canceled cancellation churn churned death died exit left termination "
    "terminated discharge discharged resolved paid returned"
)


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def mentions(name: str, words: Set[str]) -> bool:
    return not words.isdisjoint(words_of(name))


def is_called(name: str, words: Set[str]) -> bool:
    """The name says this and no more."""
    return mentions(name, words) and set(words_of(name)) <= words | _QUALIFIERS


def has_identifier_name(name: str) -> bool:
    words = words_of(name)
    if _OWNER_NAME.fullmatch(" ".join(words)):
        return True
    # "Heat index" is a measurement, so only "id" counts at the end of a longer name.
    return bool(words) and (words[0] in _IDS if len(words) == 1 else bool({words[0], words[-1]} & {"id", "uuid"}))
