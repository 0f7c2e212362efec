"""Command-line flags from a pydantic model, so that a command and its API route take the same options."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from shared.errors import InputError

Command = Callable[..., None]


def flags_for(parameter: str, model: type[BaseModel]) -> Callable[[Command], Command]:
    """Give the command a flag for each of the model's fields, and pass it the model as `parameter`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in model.model_fields if (value := arguments.pop(name)) is not None}
            for name in given:
                if _takes_several(model.model_fields[name]):
                    given[name] = _several(given[name])
            try:
                options = model.model_validate(given)
            except ValidationError as error:
                first = error.errors()[0]
                flag = f"--{str(first['loc'][0]).replace('_', '-')}: " if first["loc"] else ""
                raise InputError(flag + first["msg"].removeprefix("Value error, ")) from None
            command(**arguments, **{parameter: options})

        signature = inspect.signature(command)
        own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values() if p.name != parameter]
        parameters = own + [_flag(name, field) for name, field in model.model_fields.items()]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _several(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _takes_several(field: FieldInfo) -> bool:
    return any(get_origin(part) is tuple for part in _parts(field.annotation))


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    parts = list(_parts(field.annotation))
    choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
    lead = "Any of, with commas" if _takes_several(field) else "One of"
    default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    sentences = [
        field.description,
        choices and f"{lead}: {', '.join(choices)}.",
        field.default is not None and not field.is_required() and f"Default: {default}.",
    ]
    is_switch = bool in parts
    metavar = None if is_switch else "NAME" if choices else "VALUE" if str in parts else "NUMBER"
    option = typer.Option(
        help=" ".join(s for s in sentences if isinstance(s, str)), metavar=metavar, show_default=False
    )
    annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
