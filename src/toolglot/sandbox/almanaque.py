"""Spain's calendar, in Spanish."""

import datetime as dt
from typing import Annotated

from babel.dates import format_date
from fastapi import Query

from toolglot.records import Record
from toolglot.sandbox.api import Api, BadValue, Date, Text
from toolglot.sandbox.names import fold
from toolglot.sandbox.public_holidays import YEARS, holiday_after

api = Api(
    "almanaque",
    title="Almanaque",
    description="Festivos de las comunidades autónomas de España y días de la semana.",
    category="government",
    country="ES",
    invalid="Parámetro ausente o no válido",
)

Fecha = Annotated[Date, Query(description="Fecha en formato AAAA-MM-DD")]

_COMMUNITIES = {
    "AN": ["Andalucía"],
    "AR": ["Aragón"],
    "AS": ["Asturias", "Principado de Asturias"],
    "CB": ["Cantabria"],
    "CE": ["Ceuta"],
    "CL": ["Castilla y León"],
    "CM": ["Castilla-La Mancha"],
    "CN": ["Canarias", "Islas Canarias"],
    "CT": ["Cataluña", "Catalunya"],
    "EX": ["Extremadura"],
    "GA": ["Galicia"],
    "IB": ["Baleares", "Islas Baleares", "Illes Balears"],
    "MC": ["Murcia", "Región de Murcia"],
    "MD": ["Madrid", "Comunidad de Madrid"],
    "ML": ["Melilla"],
    "NC": ["Navarra", "Comunidad Foral de Navarra"],
    "PV": ["País Vasco", "Euskadi"],
    "RI": ["La Rioja"],
    "VC": ["Comunidad Valenciana", "Comunitat Valenciana", "Valencia"],
}
_CODES = {fold(name): code for code, names in _COMMUNITIES.items() for name in (code, *names)}


class Festivo(Record):
    comunidad: str
    lugar: str
    festivo: str
    fecha: dt.date


@api.operation("/festivo", "Busca el primer festivo de una comunidad autónoma después de una fecha.")
async def proximo_festivo(
    comunidad: Annotated[Text, Query(description="Nombre de la comunidad autónoma")], fecha: Fecha
) -> Festivo:
    code = _CODES.get(fold(comunidad))
    if not code:
        known = ", ".join(names[0] for names in _COMMUNITIES.values())
        raise BadValue(f"«{comunidad}» no es una comunidad autónoma. Elija entre: {known}.")
    if found := holiday_after("ES", fecha, code):
        lugar = f"{_COMMUNITIES[code][0]}, España"
        return Festivo(comunidad=comunidad, lugar=lugar, fecha=found[0], festivo=found[1])
    raise BadValue(f"No hay festivos registrados para esa fecha. El calendario llega hasta {YEARS[-1]}.")


class Dia(Record):
    fecha: dt.date
    dia: str


@api.operation("/dia", "Indica en qué día de la semana cae una fecha.")
async def dia_semana(fecha: Fecha) -> Dia:
    return Dia(fecha=fecha, dia=format_date(fecha, "EEEE", "es"))
