"""Python source that holds only values, such as `dict(net_arch=[64, 64], activation_fn=nn.ReLU)`, read unrun."""

import ast
import reprlib
from typing import Any

_MAX_CHARACTERS = 4096


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values) if None not in keys:
            return {str(_value(key)): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=named) if all(one.arg for one in named):
            return {one.arg: _value(one.value) for one in named}
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name):
            return f"{_value(owner)}.{name}"
    raise ValueError(f"may hold only values and names, but has {reprlib.repr(ast.unparse(node or ast.Pass()))}.")


def read_literal(source: str) -> Any:
    """Return the value that `source` spells, with each name as text. Raise ValueError for anything else."""
    if len(source) > _MAX_CHARACTERS:
        raise ValueError(f"is longer than {_MAX_CHARACTERS} characters.")
    try:
        return _value(ast.parse(source.strip(), mode="eval").body)
    except SyntaxError as error:
        raise ValueError(f"is not a Python expression: {error.msg}.") from None
    except (RecursionError, MemoryError):  # The parser reports its own stack's overflow as a lack of memory.
        raise ValueError("is nested too deep.") from None
