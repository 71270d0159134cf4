"""The keys that rl-zoo passes to each of Stable-Baselines3's algorithms."""

from typing import Annotated, Literal

from paceline.importing.draft import Draft
from paceline.spec.fields import AnyCase, Count, Fraction, Integer, NonNegative, Number, Positive, PositiveCount

_Frequency = tuple[PositiveCount, Annotated[Literal["step", "episode"], AnyCase]]
_NOISES = {"normal": "gaussian", "ornstein-uhlenbeck": "ornstein_uhlenbeck"}


def _write_schedule(draft: Draft, key: str) -> None:
    """lin_0.001 falls from 0.001 to 0 over the whole run."""
    value, steps = draft.read(key), draft.read("n_timesteps", PositiveCount)
    if isinstance(value, str) and value.lower().startswith("lin_"):
        start = draft.convert(key, value[len("lin_") :], NonNegative)
        draft.write(f"params.{key}", {"start": start, "end": 0, "steps": steps}, key)
    else:
        draft.copy(key, f"params.{key}", NonNegative)


def _write_on_policy(draft: Draft) -> None:
    draft.copy("n_steps", "params.rollout_length", PositiveCount)
    draft.copy("gae_lambda", "params.gae_lambda", Fraction)
    draft.copy("ent_coef", "params.entropy_coef", NonNegative)
    draft.copy("vf_coef", "params.value_coef", NonNegative)
    draft.copy("max_grad_norm", "params.max_grad_norm", Positive)
    draft.copy("normalize_advantage", "params.normalize_advantages", bool)


def _write_ppo(draft: Draft) -> None:
    _write_on_policy(draft)
    draft.copy("batch_size", "params.minibatch_size", PositiveCount)
    draft.copy("n_epochs", "params.epochs", PositiveCount)
    _write_schedule(draft, "clip_range")
    draft.allow_only("clip_range_vf", None, -1)
    draft.allow_only("target_kl", None)


def _write_replay(draft: Draft) -> None:
    draft.copy("buffer_size", "buffer.size", PositiveCount)
    draft.write("buffer.middleware", [])
    draft.copy("batch_size", "params.batch_size", PositiveCount)
    draft.copy("learning_starts", "params.learning_starts", Count)
    draft.copy("n_steps", "params.n_step", PositiveCount)
    frequency, updates = draft.read("train_freq"), draft.read("gradient_steps", Integer)
    count, unit = draft.convert(
        "train_freq", frequency if isinstance(frequency, list) else [frequency, "step"], _Frequency
    )
    if unit == "episode":
        draft.write("params.train_every", 1, "train_freq")
        draft.write("params.train_every_episodes", count, "train_freq")
        draft.write("params.updates_after_episodes", updates if updates >= 0 else None, "gradient_steps")
        return
    steps = count * draft.read("n_envs", PositiveCount)  # SB3 counts one step for all the envs together.
    draft.write("params.train_every", steps, "train_freq")
    draft.write("params.updates_per_train", updates if updates >= 0 else steps, "gradient_steps")


def _write_dqn(draft: Draft) -> None:
    _write_replay(draft)
    draft.write("params.double", False)
    draft.write("params.dueling", False)
    draft.copy("max_grad_norm", "params.max_grad_norm", Positive)
    draft.copy("target_update_interval", "params.target_update_every", PositiveCount)
    draft.allow_only("tau", 1)
    keys = "exploration_initial_eps", "exploration_final_eps", "exploration_fraction"
    start, end, share = (draft.read(key, Fraction) for key in keys)
    steps = max(round(share * draft.read("n_timesteps", PositiveCount)), 1)
    draft.write("params.epsilon", {"start": start, "end": end, "steps": steps}, *keys)


def _write_ddpg(draft: Draft) -> None:
    _write_replay(draft)
    draft.copy("tau", "params.tau", Fraction)
    if (critics := draft.read("policy_kwargs.n_critics", PositiveCount)) > 2:
        draft.refuse("there are one or two critics here", "policy_kwargs.n_critics")
    draft.write("params.twin_critics", critics > 1, "policy_kwargs.n_critics")
    if draft.read("noise_type") is None:
        draft.write("params.exploration_noise", 0.0, "noise_type")
        draft.ignore("it counts only with noise_type", "noise_std")
        return
    if draft.copy("noise_std", "params.exploration_noise", NonNegative) is None:
        raise draft.error("noise_std", "is required with noise_type.")
    draft.defaults["noise_type"] = "normal"
    draft.write("params.noise_type", draft.choose("noise_type", _NOISES), "noise_type")


def _write_td3(draft: Draft) -> None:
    _write_ddpg(draft)
    draft.copy("policy_delay", "params.policy_delay", PositiveCount)
    draft.copy("target_policy_noise", "params.target_noise", NonNegative)
    draft.copy("target_noise_clip", "params.target_noise_clip", NonNegative)


def _write_sac(draft: Draft) -> None:
    _write_replay(draft)
    draft.copy("tau", "params.tau", Fraction)
    temperature = draft.read("ent_coef")
    if learnt := isinstance(temperature, str) and temperature.lower().startswith("auto"):
        temperature = temperature.partition("_")[2] or 1  # auto_0.1 starts at 0.1.
    draft.write("params.initial_temperature", draft.convert("ent_coef", temperature, Positive), "ent_coef")
    draft.write("params.learn_temperature", learnt, "ent_coef")
    automatic = str(draft.read("target_entropy")).lower() == "auto"
    draft.write("params.target_entropy", None if automatic else draft.read("target_entropy", Number), "target_entropy")
    draft.allow_only("target_update_interval", 1)
    draft.allow_only("policy_kwargs.n_critics", 2)
    draft.allow_only("noise_type", None)


_WRITERS = {
    "a2c": _write_on_policy,
    "ppo": _write_ppo,
    "dqn": _write_dqn,
    "ddpg": _write_ddpg,
    "td3": _write_td3,
    "sac": _write_sac,
}


def write_algorithm(draft: Draft, algorithm: str) -> None:
    _write_schedule(draft, "learning_rate")
    draft.copy("gamma", "params.gamma", Fraction)
    _WRITERS[algorithm](draft)
