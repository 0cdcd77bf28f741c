"""A traveller's kit. Its distance and currency do the same jobs as Atlas's, so that two apps compete."""

from functools import cache
from typing import Annotated, Any

import phonenumbers
from babel.numbers import get_currency_name
from fastapi import Query

from toolglot.records import Record
from toolglot.sandbox import places
from toolglot.sandbox.api import GEONAMES_LICENCE, Api, BadValue, Text
from toolglot.sandbox.names import country_code, country_label, unit_named
from toolglot.sandbox.parameters import NAMESAKES

api = Api(
    "tripkit",
    title="Trip Kit",
    description="Distances, currencies, units and phone numbers for travellers.",
    category="travel",
    licence=GEONAMES_LICENCE,
)


class Trip(Record):
    from_city: str
    from_place: str
    to_city: str
    to_place: str
    km: int


@api.operation("/distance", "Get the distance between two cities in a straight line.")
async def trip_distance(
    from_city: Annotated[Text, Query(description=f"City where the trip starts{NAMESAKES}")],
    to_city: Annotated[Text, Query(description=f"City where the trip ends{NAMESAKES}")],
) -> Trip:
    start, end = places.city_named(from_city), places.city_named(to_city)
    return Trip(
        from_city=from_city,
        from_place=places.label(start),
        to_city=to_city,
        to_place=places.label(end),
        km=places.kilometres_between(start, end),
    )


class Money(Record):
    nation: str
    place: str
    currency_code: str
    currency_name: str


@api.operation("/currency", "Get the currency that is used in a country.")
async def local_currency(nation: Annotated[Text, Query(description="Country name or ISO code")]) -> Money:
    place = country_label(country_code(nation))
    code = places.currency_of(nation)
    return Money(
        nation=nation, place=place, currency_code=code, currency_name=get_currency_name(code, locale="en")
    )


@cache
def _units() -> Any:
    import pint  # here, since it would add a third to the sandbox's start-up

    return pint.UnitRegistry()


class Conversion(Record):
    value: int | float
    from_unit: str
    result: int | float
    to_unit: str


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() else number


@api.operation("/convert", "Convert a length, weight, volume, area, speed, duration or temperature.")
async def convert_unit(
    value: Annotated[float, Query(ge=-1e12, le=1e12, description="Amount to convert")],
    from_unit: Annotated[Text, Query(description="Unit of the amount, such as miles")],
    to_unit: Annotated[Text, Query(description="Unit to convert to, such as km")],
) -> Conversion:
    source, target = unit_named(from_unit), unit_named(to_unit)
    if _units().get_dimensionality(source) != _units().get_dimensionality(target):
        raise BadValue(f"'{from_unit}' and '{to_unit}' do not measure the same thing.")
    exact = round(float(_units().convert(value, source, target)), 12)
    result = round(exact, 2) if abs(exact) >= 1 else float(f"{exact:.3g}")
    return Conversion(value=_plain(value), from_unit=from_unit, result=_plain(result), to_unit=to_unit)


class Phone(Record):
    number: str
    valid: bool
    country: str | None


@api.operation("/phone", "Check whether a phone number is valid, and find its country.")
async def check_phone(
    number: Annotated[Text, Query(description="Phone number with + and its country code")],
) -> Phone:
    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        raise BadValue(f"'{number}' is no international number. Write it as +44 20 7946 0123.") from None
    valid = phonenumbers.is_valid_number(parsed)
    region = phonenumbers.region_code_for_number(parsed)
    has_country = valid and region != phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY
    return Phone(number=number, valid=valid, country=region if has_country else None)
