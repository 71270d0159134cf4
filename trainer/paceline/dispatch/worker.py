"""What a worker class declares: its base class, and how each method is called on a group."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from paceline.dispatch.registry import Dispatch, Execute, check_dispatch_mode
from paceline.spec.recipes import KeepTogether, Recipe

Method = TypeVar("Method", bound=Callable[..., Any])

_DECLARATION = "__dispatch__"


class Worker:
    """One member of a `WorkerGroup`. `rank` and `world_size` are set before `__init__` runs."""

    rank: int = 0
    world_size: int = 1

    def close(self) -> None:
        """Release what the worker holds. The group calls this when it closes."""


@dataclass(frozen=True)
class Declaration:
    """What `@register` says about a method."""

    mode: Dispatch
    blocking: bool
    tunable: bool
    recipe: Recipe
    masks_padding: bool

    def tuned(self, method: str, recipe: Recipe | dict[str, Any]) -> Recipe:
        """Return the recipe to use when `recipe` is asked for, or refuse one that would change the result."""
        if not self.tunable:
            raise ValueError(f"recipes.{method}: this method is not tunable. Declare it with tunable=True.")
        recipe = Recipe.model_validate(recipe)
        if recipe.remainder == "pad" and self.mode.name == "DP_COMPUTE_METRIC" and not self.masks_padding:
            raise ValueError(
                f"recipes.{method}: a metric would count padding rows. Use remainder 'uneven', or leave out the rows "
                "that the column is_padding marks and declare the method with masks_padding=True."
            )
        needed = self.recipe.keep_together
        if needed == "none":
            return recipe
        if recipe.keep_together not in ("none", needed):
            raise ValueError(f"recipes.{method}: the method needs keep_together '{needed}'.")
        return Recipe.model_validate(recipe.model_dump() | {"keep_together": needed})


def register(
    mode: Dispatch = Dispatch.ONE_TO_ALL,
    execute_mode: Execute = Execute.ALL,
    blocking: bool = True,
    tunable: bool = False,
    keep_together: KeepTogether = "none",
    masks_padding: bool = False,
) -> Callable[[Method], Method]:
    """Make a worker's method callable on its group. The method itself is unchanged.

    With `Execute.RANK_ZERO`, rank 0 alone gets the arguments, as they are, whatever the mode. Without `blocking`, a
    call returns a future. A `tunable` method accepts a recipe, and no recipe separates what `keep_together` names.
    A metric can be padded only if it `masks_padding`: it leaves out the rows that the column `IS_PADDING` marks.
    """
    check_dispatch_mode(mode)
    if not isinstance(execute_mode, Execute):
        raise TypeError(f"execute_mode: expected Execute.ALL or Execute.RANK_ZERO, got {execute_mode!r}.")
    if execute_mode is Execute.RANK_ZERO:
        mode = Dispatch.RANK_ZERO
    declaration = Declaration(mode, blocking, tunable, Recipe(keep_together=keep_together), masks_padding)

    def declare(method: Method) -> Method:
        if inspect.iscoroutinefunction(method):
            raise TypeError(f"{method.__qualname__} is async. Make it a plain method, with blocking=False.")
        setattr(method, _DECLARATION, declaration)
        return method

    return declare


def declarations(cls: type[Worker]) -> dict[str, Declaration]:
    """Return the registered methods of `cls`. An override keeps its parent's declaration unless it makes its own."""
    return {
        name: declaration
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(declaration := getattr(member, _DECLARATION, None), Declaration)
    }
