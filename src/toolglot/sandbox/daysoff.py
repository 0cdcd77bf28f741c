"""Public holidays and working days."""

import datetime as dt

from toolglot.records import Record
from toolglot.sandbox.api import Api, BadValue
from toolglot.sandbox.names import country_code, country_label
from toolglot.sandbox.parameters import Country, Day, End, Start
from toolglot.sandbox.public_holidays import YEARS, holiday_after, workdays_in

api = Api(
    "daysoff", title="Days Off", description="National public holidays and working days.", category="business"
)


def _not_covered(country: str) -> BadValue:
    return BadValue(
        f"The holidays of '{country}' are not known for that time. "
        f"Most countries are covered from {YEARS[0]} to {YEARS[-1]}."
    )


class Holiday(Record):
    place: str
    holiday: str
    date: dt.date


@api.operation("/next", "Find a country's first public holiday after a date.")
async def next_holiday(country: Country, date: Day) -> Holiday:
    code = country_code(country)
    if found := holiday_after(code, date):
        return Holiday(place=country_label(code), date=found[0], holiday=found[1])
    raise _not_covered(country)


class Workdays(Record):
    country: str
    place: str
    workdays: int


@api.operation("/workdays", "Count a country's working days between two dates, both included.")
async def count_workdays(country: Country, start: Start, end: End) -> Workdays:
    code = country_code(country)
    if not 0 <= (end - start).days < 366:
        raise BadValue("The end must not be before the start, and the period may last 366 days at most.")
    years = [workdays_in(code, year) for year in range(start.year, end.year + 1)]
    if not all(years):
        raise _not_covered(country)
    workdays = sum(start <= day <= end for year in years for day in year)
    return Workdays(country=country, place=country_label(code), workdays=workdays)
