"""Time zones, daylight and date arithmetic."""

import datetime as dt
import math
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Query

from toolglot.records import Record
from toolglot.sandbox.api import GEONAMES_LICENCE, Api, BadValue, Text
from toolglot.sandbox.parameters import Day, Destination, End, Latitude, Origin, Start
from toolglot.sandbox.places import city_named, label

api = Api(
    "clock",
    title="World Clock",
    description="Time zones, daylight and date arithmetic.",
    category="time",
    licence=GEONAMES_LICENCE,
)

_ZONES = {zone.casefold(): zone for zone in files("tzdata").joinpath("zones").read_text("ascii").split()}


def _at_noon(zone: str, date: dt.date) -> dt.datetime:
    return dt.datetime.combine(date, dt.time(12), ZoneInfo(zone))


class Offset(Record):
    timezone: str
    date: dt.date
    utc_offset: str


@api.operation("/offset", "Get a time zone's offset from UTC at noon on a date.")
async def utc_offset(
    timezone: Annotated[Text, Query(description="IANA time zone, such as Europe/Paris")], date: Day
) -> Offset:
    zone = _ZONES.get(timezone.strip().replace(" ", "_").casefold())
    if not zone:
        raise BadValue(f"No time zone is called '{timezone}'. Give an IANA name such as Europe/Paris.")
    offset = f"{_at_noon(zone, date):%z}"
    return Offset(timezone=zone, date=date, utc_offset=f"{offset[:3]}:{offset[3:5]}")


class TimeDifference(Record):
    origin_place: str
    destination_place: str
    hours: int | float
    ahead: str | None
    behind: str | None


@api.operation("/difference", "Get the time difference between two cities on a date.")
async def time_difference(origin: Origin, destination: Destination, date: Day) -> TimeDifference:
    here, there = city_named(origin), city_named(destination)
    lead = (_at_noon(here.timezone, date) - _at_noon(there.timezone, date)) / dt.timedelta(hours=1)
    ahead, behind = (destination, origin) if lead > 0 else (origin, destination)
    hours = round(abs(lead), 2)
    return TimeDifference(
        origin_place=label(here),
        destination_place=label(there),
        hours=int(hours) if hours.is_integer() else hours,
        ahead=ahead if lead else None,
        behind=behind if lead else None,
    )


class Daylight(Record):
    date: dt.date
    daylight_hours: float


@api.operation("/daylight", "Estimate the hours of daylight at a latitude on a date.")
async def daylight_hours(latitude: Latitude, date: Day) -> Daylight:
    # The sunrise equation, with the sun's place from its mean anomaly at the epoch J2000.
    anomaly = math.radians(357.5291 + 0.98560028 * (date - dt.date(2000, 1, 1)).days)
    ecliptic = anomaly + math.radians(1.9148 * math.sin(anomaly) + 282.9372)
    declination = math.asin(math.sin(ecliptic) * math.sin(math.radians(23.4397)))
    north, horizon = math.radians(latitude), math.radians(-0.833)
    cosine = (math.sin(horizon) - math.sin(north) * math.sin(declination)) / (
        math.cos(north) * math.cos(declination)
    )
    return Daylight(date=date, daylight_hours=round(24 * math.acos(max(-1, min(1, cosine))) / math.pi, 1))


class Interval(Record):
    start: dt.date
    end: dt.date
    days: int


@api.operation("/days", "Count the days from one date to another.")
async def days_between(start: Start, end: End) -> Interval:
    return Interval(start=start, end=end, days=(end - start).days)
