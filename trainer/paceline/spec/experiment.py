"""The experiment spec: one schema for YAML, JSON, Python dicts, REST and the dashboard's form."""

import os
import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import to_jsonable_python

from paceline.spec import sweeps
from paceline.spec.conflicts import agent_conflicts, language_conflicts
from paceline.spec.defaults import GRPO_BUDGET, GRPO_DEFAULTS, PROFILES, Profile
from paceline.spec.documents import read_file, with_lower_case_keys, with_values
from paceline.spec.errors import Problem, SpecError
from paceline.spec.fields import AnyCase, Count, OneOrMore, PositiveCount, Section, suggest
from paceline.spec.language import Dataset, GRPOParams, HeldOutEvaluation, Lora, Reward
from paceline.spec.params import AgentParams
from paceline.spec.recipes import DispatchSetting
from paceline.spec.sections import (
    Buffer,
    Checkpoints,
    Custom,
    Env,
    Evaluation,
    Middleware,
    Network,
    Normalize,
    Parts,
    Stop,
    Workers,
)

ALGORITHMS = [*PROFILES, GRPOParams.algorithm]
Seed = Annotated[Count, Field(le=2**32 - 1)]


def _switch(value: Any) -> Any:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "auto": "auto"}
    if str(value).lower() not in words:
        raise ValueError(f"should be auto, true or false, got {reprlib.repr(value)}.")
    return words[str(value).lower()]


def _canonical(algorithm: object) -> str | None:
    """Return the table's name for an algorithm however it was spelt (SimpleQ, Ape-X), or None."""
    letters = re.sub(r"[\s_-]", "", str(algorithm)).lower()
    return next((name for name in ALGORITHMS if name.replace("_", "") == letters), None)


class BaseSpec(Section):
    """An experiment with every default filled in. Make one with `parse_spec` or `load_spec`."""

    name: str = Field("", max_length=200, coerce_numbers_to_str=True, description="Defaults to algorithm and env.")
    algorithm: str = Field(
        description="What learns. Any letter case will do.", json_schema_extra={"enum": [*ALGORITHMS]}
    )
    code: Annotated[list[Path], OneOrMore] = Field([], max_length=64, description="Python files to import first.")
    seed: Seed = Field(0, description="Fixes the first weights, the envs and every other random draw.")
    seeds: Annotated[list[Seed] | None, OneOrMore] = Field(
        None, min_length=1, description="In place of seed: one run for each."
    )
    stop: Stop = Field(Stop.model_construct(), description="When the run ends. Empty: at the algorithm's own budget.")
    workers: Workers = Field(Workers.model_construct(), description="The processes that act and that learn.")
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = Field("auto", description="Where updates run.")
    compile: Annotated[bool | Literal["auto"], BeforeValidator(_switch)] = Field(
        "auto", description="Trace and compile the update. auto: if the run is long enough to repay a cold compile."
    )
    precision: Annotated[Literal["fp32", "bf16"], AnyCase] = Field("fp32", description="Of the update's matmuls.")
    threads: PositiveCount | None = Field(None, le=1024, description="CPU threads for updates. Null: by their size.")
    dispatch: DispatchSetting = Field("default", description="A dispatch profile's name, or a recipe for each method.")
    checkpoint: Checkpoints = Field(Checkpoints.model_construct(), description="How the run is saved as it goes.")
    sweep: dict[str, sweeps.Axis] = Field(
        {}, max_length=64, description="For each dotted key, a list of values for a grid, or a distribution."
    )
    search: sweeps.Search = Field(sweeps.Search.model_construct(), description="Random search and early stopping.")

    _source: dict[str, Any] = PrivateAttr()
    _folder: Path | None = PrivateAttr(None)
    _point: sweeps.Point = PrivateAttr({})

    @field_validator("algorithm")
    @classmethod
    def _known_algorithm(cls, value: str) -> str:
        if name := _canonical(value):
            return name
        if ":" in value:
            raise ValueError("should be the built-in algorithm that yours builds on. Name your classes under parts.")
        raise ValueError(f"unknown algorithm {reprlib.repr(value)}. {suggest(value, ALGORITHMS)}")

    @property
    def runs_user_code(self) -> bool:
        """Whether any of the runs imports something that the spec names."""
        return any(run.code or run.module_references() for run in self.runs())

    @property
    def point(self) -> sweeps.Point:
        """For one of a sweep's runs, its value at each swept key but the seed."""
        return self._point

    def document(self) -> dict[str, Any]:
        """Return the spec as JSON values that parse back to it."""
        if self.sweep:  # A swept key may change other defaults, so they cannot be filled in yet.
            return to_jsonable_python(self._source)
        unused = {"sweep", "search", "seeds" if self.seeds is None else "seed"}
        document = self.model_dump(mode="json", exclude=unused)
        return {key: value for key, value in document.items() if value is not None or key != "buffer"}

    def resolved(self) -> dict[str, Any]:
        """Return `document`, for a sweep also with the defaults that are alike in all of its runs."""
        if not self.sweep:
            return self.document()
        document = sweeps.agreed([run.document() for run in self.runs()], self.document())
        return {key: value for key, value in document.items() if key != "seed" or not self.seeds} | {"name": self.name}

    def runs(self) -> list["AnySpec"]:
        """Return a spec for each seed at each point of the sweep."""
        if not (self.sweep or self.seeds):
            return [cast("AnySpec", self)]
        plural = {"sweep", "search", "seeds"}
        base, runs = {key: value for key, value in self._source.items() if key not in plural}, []
        for point in sweeps.points(self.sweep, self.search, self.seeds):
            label = " ".join(f"{path.rpartition('.')[2]}={value}" for path, value in point.items())
            document = with_values(base, point | {"name": f"{self.name[:100]} {label}"[:200]})
            if document.keys() & plural or "name" in point:
                raise SpecError.at("sweep", "cannot vary name, sweep, search or seeds. List the seeds under seeds.")
            runs.append(parse_spec(document, self._folder))
            runs[-1]._point = {key: value for key, value in point.items() if key != "seed"}
        return runs

    def conflicts(self) -> list[Problem]:
        """Return the problems that lie between fields."""
        problems = sweeps.problems(self.sweep, self.search, self.stop)
        if self.seeds and "seed" in self.model_fields_set:
            problems.append(Problem("seeds", "give seed or seeds, not both."))
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            problems.append(Problem("seeds", "lists a seed twice, which would give the same run twice."))
        if len({path.name for path in self.code}) < len(self.code):
            problems.append(Problem("code", "lists two files of one name, which would be one module."))
        return problems

    def paths_from(self, folder: Path) -> dict[str, Any]:
        """Return the fields that hold paths, with those taken from `folder`."""
        return {"code": [(folder / path.expanduser()).resolve() for path in self.code]}


class Spec(BaseSpec):
    """An agent in an env."""

    env: Env = Field(description="What is played. A Gymnasium id alone will do.")
    num_envs: PositiveCount = Field(1, le=65_536, description="Copies of the env in each rollout worker.")
    network: Network = Field(Network.model_construct(), description="The layers of the policy and its critics.")
    normalize: Normalize = Field(Normalize.model_construct(), description="What is scaled by running statistics.")
    params: SerializeAsAny[AgentParams] = Field({}, validate_default=True, description="The algorithm's own settings.")
    buffer: Buffer | None = Field(None, description="For the algorithms that learn from one.")
    evaluation: Evaluation = Field(Evaluation.model_construct(), description="Greedy episodes during training.")
    parts: Parts = Field(Parts.model_construct(), description="An algorithm of your own, built on this one.")

    @field_validator("params", mode="plain", json_schema_input_type=dict[str, Any])
    @classmethod
    def _params_of_algorithm(cls, value: Any, info: ValidationInfo) -> AgentParams:
        if "algorithm" not in info.data:  # Already an error, and there is nothing to check these against.
            return AgentParams()
        return PROFILES[info.data["algorithm"]].params.model_validate(value)

    @property
    def profile(self) -> Profile:
        return PROFILES[self.algorithm]

    @property
    def subject(self) -> str:
        return self.env.id

    @property
    def score_metric(self) -> str:
        return "eval/return_mean" if self.evaluation.every_steps else "episode/return_mean"

    @property
    def custom_networks(self) -> bool:
        """Whether the policy cannot be built without the user's code."""
        return bool(self.network.encoder or self.parts.model)

    def customs(self) -> dict[str, Custom]:
        """Return the user's own parts, by dotted path."""
        named = {"network.encoder": self.network.encoder} | {f"parts.{name}": part for name, part in self.parts}
        return {path: part for path, part in named.items() if part} | (self.buffer.customs() if self.buffer else {})

    def module_references(self) -> list[tuple[str, str]]:
        """Return the dotted path and the text of everything that a run would import by name."""
        env = [("env", self.env.id)] if ":" in self.env.id else []
        wrappers = [(f"env.wrappers.{i}", wrapper.id) for i, wrapper in enumerate(self.env.wrappers)]
        return env + wrappers + [(path, part.id) for path, part in self.customs().items()]

    def conflicts(self) -> list[Problem]:
        return super().conflicts() + agent_conflicts(self)


class LanguageSpec(BaseSpec):
    """A language model against reward functions."""

    model: str = Field(min_length=1, max_length=1000, description="A Hugging Face id, or a folder.")
    dataset: Dataset = Field(description="The prompts. A path alone will do.")
    rewards: Annotated[list[Reward], OneOrMore] = Field(
        min_length=1, max_length=32, description="What scores a completion. Their weighted sum is learnt."
    )
    lora: Lora | None = Field(None, description="Learn low-rank adapters and not the weights. {} takes the defaults.")
    params: GRPOParams = Field({}, validate_default=True, description="The algorithm's own settings.")
    buffer: Buffer = Field(description="Its size counts groups.")
    evaluation: HeldOutEvaluation = Field(
        HeldOutEvaluation.model_construct(), description="Greedy completions of held-out prompts."
    )

    @field_validator("buffer")
    @classmethod
    def _limit_use(cls, buffer: Buffer) -> Buffer:
        """Without a use limit a step would draw old groups in place of its own, so one always applies."""
        if buffer.uses("use_time_check"):
            return buffer
        once = Middleware.model_validate({"use_time_check": {"max_use": 1}})
        return buffer.model_copy(update={"middleware": [*buffer.middleware, once]})

    @classmethod
    def word_unknown_key(cls, key: str) -> str:
        return f"unknown key for grpo. {suggest(key, cls.model_fields)}"

    @property
    def subject(self) -> str:
        return Path(self.model).name

    @property
    def score_metric(self) -> str:
        return "eval/reward_mean" if self.evaluation.every_steps else "reward/mean"

    def customs(self) -> dict[str, Custom]:
        return self.buffer.customs()

    def module_references(self) -> list[tuple[str, str]]:
        rewards = [(f"rewards.{i}", reward.id) for i, reward in enumerate(self.rewards) if ":" in reward.id]
        return rewards + [(path, part.id) for path, part in self.customs().items()]

    def conflicts(self) -> list[Problem]:
        return super().conflicts() + language_conflicts(self)

    def paths_from(self, folder: Path) -> dict[str, Any]:
        files = {name: (folder / path.expanduser()).resolve() for name, path in self.dataset if isinstance(path, Path)}
        local = (folder / os.path.expanduser(self.model)).resolve()  # noqa: PTH111
        model = str(local) if os.path.isdir(local) else self.model  # noqa: PTH112
        return super().paths_from(folder) | {"dataset": self.dataset.model_copy(update=files), "model": model}


AnySpec = Spec | LanguageSpec


def _with_defaults(document: Mapping[str, Any], name: str | None) -> dict[str, Any]:
    merged = {key: value for key, value in document.items() if value is not None}
    if name is None:  # The algorithm is the error to report, and not what only its defaults could fill in.
        return {key: value for key, value in merged.items() if key in Spec.model_fields.keys() - {"buffer"}}
    profile = PROFILES.get(name)
    for key, default in (profile.defaults if profile else GRPO_DEFAULTS).items():
        given = merged.get(key, default)
        merged[key] = default | given if isinstance(default, dict) and isinstance(given, dict) else given
    stop = merged.get("stop", {})
    if isinstance(stop, dict) and all(key in Stop.model_fields and stop[key] is None for key in stop):
        merged["stop"] = {"env_steps": profile.budget} if profile else {"iterations": GRPO_BUDGET}
    return merged


def parse_spec(document: Mapping[str, Any], folder: Path | None = None) -> AnySpec:
    """Check a spec and fill in its defaults. Paths in it are taken from `folder`, if one is given."""
    if not isinstance(document, Mapping):
        raise SpecError.at("", f"A spec is a mapping with algorithm and env, got {reprlib.repr(document)}.")
    document = with_lower_case_keys(document)
    name = _canonical(document.get("algorithm"))
    merged, problems = _with_defaults(document, name), []
    own_feed = isinstance(parts := merged.get("parts"), Mapping) and parts.get("feed")
    if name in PROFILES and "buffer" not in PROFILES[name].defaults and not own_feed and merged.pop("buffer", None):
        problems.append(Problem("buffer", f"{name} learns from each rollout directly, and has no buffer."))
    try:
        spec: AnySpec = LanguageSpec.model_validate(merged) if name == "grpo" else Spec.model_validate(merged)
    except ValidationError as error:
        problems += [Problem(".".join(map(str, details["loc"])), details["msg"]) for details in error.errors()]
        raise SpecError(*problems) from None
    if problems := problems + spec.conflicts():
        raise SpecError(*problems)
    named = {"name": spec.name or f"{spec.algorithm} {spec.subject}"[:200]}
    spec = spec.model_copy(update=named | (spec.paths_from(folder) if folder else {}))
    spec._source, spec._folder = dict(document), folder
    spec.runs()  # Every point of a sweep must be valid too.
    return spec


def load_spec(source: AnySpec | Mapping[str, Any] | str | Path, overrides: Mapping[str, Any] | None = None) -> AnySpec:
    """Return the spec in a dict or a file, with values set at the dotted keys of `overrides`."""
    if isinstance(source, BaseSpec):
        folder, source = source._folder or Path.cwd(), source._source
    elif isinstance(source, str | Path):
        path = Path(source).expanduser()
        source, folder = read_file(path), path.parent
    else:
        folder = Path.cwd()
    return parse_spec(with_values(source, overrides) if overrides else source, folder)
