"""Cities and countries."""

from typing import Annotated

from babel.numbers import get_currency_name
from fastapi import Query

from toolglot.records import Record
from toolglot.sandbox import places
from toolglot.sandbox.api import GEONAMES_LICENCE, Api, BadValue, Text
from toolglot.sandbox.names import COUNTRIES, country_code, country_label
from toolglot.sandbox.parameters import NAMESAKES, Country, Destination, Latitude, Longitude, Origin

api = Api(
    "atlas",
    title="Atlas",
    description="Facts about the world's cities and countries.",
    category="geography",
    licence=GEONAMES_LICENCE,
)


class CityFacts(Record):
    city: str
    place: str
    country: str
    timezone: str
    latitude: float
    longitude: float
    population: int


@api.operation("/city", "Get a city's population, country, time zone and coordinates.")
async def find_city(city: Annotated[Text, Query(description=f"City name{NAMESAKES}")]) -> CityFacts:
    found = places.city_named(city)
    return CityFacts(
        city=city,
        place=places.label(found),
        country=found.country,
        timezone=found.timezone,
        latitude=round(found.latitude, 2),
        longitude=round(found.longitude, 2),
        population=found.population,
    )


class NearestCity(Record):
    city: str
    country: str
    distance_km: int


@api.operation("/nearest", "Find the city nearest to a latitude and longitude.")
async def nearest_city(latitude: Latitude, longitude: Longitude) -> NearestCity:
    found = places.city_nearest(latitude, longitude)
    return NearestCity(
        city=places.unambiguous(found.name, found.country),
        country=found.country,
        distance_km=places.kilometres((latitude, longitude), (found.latitude, found.longitude)),
    )


class Distance(Record):
    origin: str
    origin_place: str
    destination: str
    destination_place: str
    distance_km: int


@api.operation("/distance", "Get the straight-line distance between two cities.")
async def city_distance(origin: Origin, destination: Destination) -> Distance:
    start, end = places.city_named(origin), places.city_named(destination)
    return Distance(
        origin=origin,
        origin_place=places.label(start),
        destination=destination,
        destination_place=places.label(end),
        distance_km=places.kilometres_between(start, end),
    )


class Capital(Record):
    country: str
    place: str
    city: str


@api.operation("/capital", "Get the capital city of a country.")
async def find_capital(country: Country) -> Capital:
    code = country_code(country)
    if capital := COUNTRIES[code]["capital"].strip():
        return Capital(country=country, place=country_label(code), city=places.unambiguous(capital, code))
    raise BadValue(f"'{country}' has no capital.")


class CountrySize(Record):
    country: str
    place: str
    population: int
    area_km2: int


@api.operation("/size", "Get the population and area of a country.")
async def country_size(country: Country) -> CountrySize:
    code = country_code(country)
    facts = COUNTRIES[code]
    return CountrySize(
        country=country, place=country_label(code), population=facts["population"], area_km2=facts["areakm2"]
    )


class Currency(Record):
    country: str
    place: str
    currency: str
    currency_name: str


@api.operation("/currency", "Get the currency used in a country.")
async def country_currency(country: Country) -> Currency:
    place = country_label(country_code(country))
    code = places.currency_of(country)
    return Currency(
        country=country, place=place, currency=code, currency_name=get_currency_name(code, locale="en")
    )
