"""Serves a Python file's functions, and its classes' methods, over MCP: python python_server.py FILE

It imports nothing of toolglot, so that it starts quickly.
"""

import asyncio
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

_SECTION = re.compile(
    r"^\s*((Args|Arguments|Parameters|Returns|Raises|Examples?):?\s*$|:(param|returns?|raises)\b)", re.M
)


class PythonFile:
    def __init__(self, path: Path) -> None:
        self._path, self._code = path, compile(path.read_bytes(), str(path), "exec")
        self._module = self._load()
        self._instances = {name: kind() for name, kind in self._own(inspect.isclass) if _is_toolbox(kind)}

    def _load(self) -> ModuleType:
        module = ModuleType(f"{self._path.stem}_tools")
        sys.modules[module.__name__] = module
        module.__file__ = str(self._path)
        exec(self._code, vars(module))
        return module

    def _own(self, is_kind: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
        """What the file defines, and does not only import."""
        public = getattr(self._module, "__all__", None)
        for name, member in vars(self._module).items():
            is_own = getattr(member, "__module__", None) == self._module.__name__ and not name.startswith("_")
            if is_kind(member) and (is_own if public is None else name in public):
                yield name, member

    def functions(self) -> dict[str, Callable[..., Any]]:
        found = dict(
            self._own(lambda member: callable(member) and inspect.isfunction(inspect.unwrap(member)))
        )
        found.pop("main", None)
        for owner, instance in self._instances.items():
            found |= {f"{owner}.{name}": getattr(instance, name) for name in _methods(type(instance))}
        return found

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        owner, _, method = name.partition(".")
        if (
            method == "__init__"
        ):  # the file runs again, since an object may keep its state in the class or beside it
            self._instances[owner] = getattr(self._load(), owner)()
            return True
        if method == "__dict__":
            return {"state": vars(self._instances[owner])}
        function = self.functions()[name]
        given = _arguments_of(function).model_validate(arguments)
        fields = type(given).model_fields
        return function(**{str(fields[key].alias): getattr(given, key) for key in given.model_fields_set})


def _methods(kind: type) -> list[str]:
    return [name for name, _ in inspect.getmembers(kind, inspect.isroutine) if not name.startswith("_")]


def _is_toolbox(kind: type) -> bool:
    """As against a record or an error: it has methods, and can be made without arguments."""
    if issubclass(kind, BaseModel | Enum | BaseException | dict | tuple) or not _methods(kind):
        return False
    return not any(_is_required(parameter) for parameter in inspect.signature(kind).parameters.values())


def _is_named(parameter: inspect.Parameter) -> bool:
    return parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _is_required(parameter: inspect.Parameter) -> bool:
    return _is_named(parameter) and parameter.default is parameter.empty


def _arguments_of(function: Callable[..., Any]) -> type[BaseModel]:
    text = inspect.getdoc(function) or ""
    # Fields are numbered, since a parameter may have a name that pydantic keeps for itself.
    fields: dict[str, Any] = {
        f"p{number}": (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            Field(
                ... if _is_required(parameter) else parameter.default, alias=name, **_described(name, text)
            ),
        )
        for number, (name, parameter) in enumerate(
            inspect.signature(function, eval_str=True).parameters.items()
        )
        if _is_named(parameter)
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _described(name: str, docstring: str) -> dict[str, Any]:
    """In NumPy's, Google's or Sphinx's style."""
    further = r"(?:\n\1[ ]+.*)*"
    styles = (
        rf"^()(?:{name} : .*\n +)(.+{further})",
        rf"^( *)(?::param (?:\S+ )?)?{name}(?: \(.*?\))?: *(.*{further})",
    )
    found = next(filter(None, (re.search(style, docstring, re.M) for style in styles)), None)
    return {"description": " ".join(found[2].split())} if found else {}


def _definition(name: str, function: Callable[..., Any]) -> types.Tool:
    summary = _SECTION.split(inspect.getdoc(function) or "", maxsplit=1)[0].strip()
    try:
        return types.Tool(
            name=name, description=summary, input_schema=_arguments_of(function).model_json_schema()
        )
    except Exception as error:  # one function's type hints must not cost the others
        fault = {"fault": f"its type hints give no JSON Schema: {str(error).splitlines()[0]}"}
        return types.Tool(name=name, input_schema={"type": "object"}, meta=fault)


def _one_line(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return " ".join(f"{type(error).__name__}: {getattr(error, 'msg', error)}".split())


def _place_of(error: BaseException, path: Path) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return f"{path.name}, line {line}" if line else path.name


async def main(path: Path) -> None:
    # One thread runs all of the file's code: an SQLite connection needs that, and so does a call of asyncio.run.
    loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1)
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(*pair) for pair in file.functions().items()])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await loop.run_in_executor(thread, file.call, call.name, call.arguments or {})
            result = to_jsonable_python(
                await result if inspect.isawaitable(result) else result, bytes_mode="base64"
            )
        except (Exception, SystemExit) as error:
            return types.CallToolResult(content=[types.TextContent(text=_one_line(error))], is_error=True)
        return types.CallToolResult(content=[], structured_content={"result": result})

    try:
        file = await loop.run_in_executor(thread, PythonFile, path)
    except (Exception, SystemExit) as error:
        sys.exit(f"{_place_of(error, path)}: {_one_line(error)}")
    server = Server(path.stem, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
