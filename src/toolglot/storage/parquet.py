"""Records as Parquet, under a schema that follows from their fields and never from their values."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from toolglot.canonical import JsonObject
from toolglot.records import Record

R = TypeVar("R", bound=Record)

_JSON = pa.json_()
_JSON_LIST = pa.list_(_JSON)
_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


@cache
def schema_of(kind: type[Record]) -> pa.Schema:
    return pa.schema({name: _column_type(field.annotation) for name, field in kind.model_fields.items()})


def _column_type(annotation: Any) -> pa.DataType:
    """Anything with structure is JSON: inferred structs would mix up the rows' keys and types."""
    origin, members = get_origin(annotation), [arg for arg in get_args(annotation) if arg is not NoneType]
    if origin in (Union, UnionType):
        return _column_type(members[0])
    if origin is list:
        return pa.list_(_column_type(members[0]))
    if origin is Literal:
        return pa.string()
    scalars = (
        column for python, column in _SCALARS.items() if origin is None and issubclass(annotation, python)
    )
    return next(scalars, _JSON)


def to_table(records: Iterable[R], kind: type[R]) -> pa.Table:
    rows, schema = list(records), schema_of(kind)
    return pa.table(
        [_column([getattr(row, field.name) for row in rows], field.type) for field in schema], schema=schema
    )


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == _JSON:
        texts = pa.array([None if value is None else to_json(value) for value in values], pa.string())
    elif kind == _JSON_LIST:
        texts = pa.array([list(map(to_json, value)) for value in values], pa.list_(pa.string()))
    else:
        return pa.array(values, kind)
    return texts.cast(kind)


def from_table(table: pa.Table) -> list[JsonObject]:
    """The rows, with JSON columns decoded."""
    columns = {field.name: _decoded(table[field.name].to_pylist(), field.type) for field in table.schema}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _decoded(values: list[Any], kind: pa.DataType) -> list[Any]:
    if kind == _JSON:
        return [None if value is None else json.loads(value) for value in values]
    if pa.types.is_list(kind) and kind.value_type == _JSON:
        return [json.loads(f"[{','.join(value)}]") for value in values]
    return values


def write_records(path: Path, records: Iterable[R], kind: type[R]) -> None:
    pq.write_table(to_table(records, kind), path, compression="zstd")


def write_tables(path: Path, tables: Iterable[pa.Table], kind: type[Record]) -> None:
    with pq.ParquetWriter(path, schema_of(kind), compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def read_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        yield from map(pa.table, file.iter_batches(500, columns=columns, use_threads=False))


def read_dicts(path: Path, columns: list[str] | None = None) -> Iterator[JsonObject]:
    return (row for batch in read_batches(path, columns) for row in from_table(batch))


def read_records(path: Path, kind: type[R]) -> Iterator[R]:
    return map(kind.model_validate, read_dicts(path))


def with_defaults(table: pa.Table, kind: type[Record], columns: list[str] | None = None) -> pa.Table:
    """These columns, or all. One that was added to `kind` after the table was written has its default."""
    for field in schema_of(kind):
        if field.name not in table.column_names and (columns is None or field.name in columns):
            default = kind.model_fields[field.name].get_default()
            table = table.append_column(field, _column([default] * len(table), field.type))
    return table.select([name for name in columns if name in table.column_names]) if columns else table
