"""Public holidays, named in each country's own language."""

import datetime as dt
from functools import lru_cache

from holidays import country_holidays

YEARS = range(2000, 2051)


@lru_cache(maxsize=1024)
def holidays_in(country: str, year: int, division: str | None = None) -> dict[dt.date, str]:
    """A year's holidays in order, or nothing where that country or year is not covered."""
    try:
        language = country_holidays(country).default_language
    except NotImplementedError:
        return {}
    if year not in YEARS:
        return {}
    # Without a language, the library would follow this machine's locale.
    return dict(sorted(country_holidays(country, division, years=year, language=language).items()))


def holiday_after(country: str, date: dt.date, division: str | None = None) -> tuple[dt.date, str] | None:
    this_year = holidays_in(country, date.year, division)
    later = [holiday for holiday in this_year.items() if holiday[0] > date]
    if this_year and not later:
        later = list(holidays_in(country, date.year + 1, division).items())
    return later[0] if later else None


@lru_cache(maxsize=256)
def workdays_in(country: str, year: int) -> tuple[dt.date, ...]:
    """A year's working days in order, by that year's own weekend, or nothing where it is not covered."""
    if not holidays_in(country, year):
        return ()
    calendar = country_holidays(country, years=year)
    first, last = dt.date(year, 1, 1), dt.date(year, 12, 31)
    days = map(dt.date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    return tuple(filter(calendar.is_working_day, days))
