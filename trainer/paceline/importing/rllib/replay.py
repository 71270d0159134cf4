"""RLlib's SimpleQ, DQN, DDPG, TD3 and SAC, and the two forms of Ape-X."""

from paceline.importing.draft import Draft, tidy
from paceline.importing.rllib.running import ACTIVATIONS, envs_at_once, write_scheduled
from paceline.spec.fields import Count, Fraction, NonNegative, Number, Positive, PositiveCount

_BUFFER, _EXPLORATION, _TARGET = "replay_buffer_config.", "exploration_config.", "target_network_update_freq"
_PRIORITISED = {
    **dict.fromkeys(("MultiAgentReplayBuffer", "ReplayBuffer", "EpisodeReplayBuffer"), False),
    **dict.fromkeys(
        ("MultiAgentPrioritizedReplayBuffer", "PrioritizedReplayBuffer", "PrioritizedEpisodeReplayBuffer"), True
    ),
}
_NEVER = 10**14
"""Draws over which beta rises to 1. RLlib keeps it where it starts."""
_Widths = list[PositiveCount]


def _write_buffer(draft: Draft, sharded: bool) -> None:
    draft.copy(f"{_BUFFER}capacity", "buffer.size", PositiveCount)
    kind, switch = f"{_BUFFER}type", f"{_BUFFER}prioritized_replay"
    prioritised = draft.choose(kind, _PRIORITISED)
    if draft.read(switch, bool) if switch in draft.given else prioritised:
        alpha, beta = f"{switch}_alpha", f"{switch}_beta"
        settings = {"alpha": draft.read(alpha, NonNegative), "beta": draft.read(beta, Fraction), "beta_steps": _NEVER}
        draft.write("buffer.middleware", [{"priority": settings}], kind, switch, alpha, beta)
        draft.allow_only(f"{_BUFFER}worker_side_prioritization", sharded)
    else:
        draft.write("buffer.middleware", [], kind, switch)
        draft.ignore("it counts only with a prioritised buffer", f"{switch}_* {_BUFFER}worker_side_prioritization")
    if sharded:
        draft.copy("optimizer.num_replay_buffer_shards", "params.replay_shards", PositiveCount)


def _write_rates(draft: Draft, sharded: bool) -> int:
    """Write how many updates follow how many steps. Return the env steps in one round."""
    rows = draft.copy("train_batch_size", "params.batch_size", PositiveCount)
    length = draft.copy("n_step", "params.n_step", PositiveCount)
    if draft.read(fragment := "rollout_fragment_length") != "auto":
        length = draft.read(fragment, PositiveCount)
    if sharded:
        draft.write("params.rollout_length", length, fragment)
        if not draft.values["workers.rollout"]:
            draft.write("workers.rollout", 1, "num_workers", note="an asynchronous algorithm needs one")
    steps = length * (draft.values["num_envs"] if sharded else envs_at_once(draft))
    every, updates = steps, 1
    if intensity := draft.read("training_intensity", Positive | None):
        # It is rows trained on for each step, and is met in whole updates.
        wanted = min(intensity * steps / rows, _NEVER)
        every, updates = (steps, round(wanted)) if wanted >= 1 else (round(min(rows / intensity, _NEVER)), 1)
    draft.write("params.train_every", every, fragment, "training_intensity")
    draft.write("params.updates_per_train", updates, "training_intensity")
    return steps if sharded else every


def _updates_per_step(draft: Draft) -> float:
    return draft.values["params.updates_per_train"] / draft.values["params.train_every"]


def _target_steps(draft: Draft, sharded: bool) -> float:
    """Return the env steps between two updates of the target. Ape-X counts rows trained on, and not steps."""
    count = draft.read(_TARGET, Count)
    return count / (_updates_per_step(draft) * draft.values["params.batch_size"]) if sharded else count


def _write_q(draft: Draft, sharded: bool) -> None:
    widths = draft.read("model.fcnet_hiddens", _Widths)
    if "dueling" in draft.defaults:
        widths = [*widths, *draft.read("hiddens", _Widths)]
        draft.copy("dueling", "params.dueling", bool)
        draft.copy("double_q", "params.double", bool)
        draft.write("network.hidden", widths, "model.fcnet_hiddens", "hiddens")
    else:
        draft.write("network.hidden", widths, "model.fcnet_hiddens")
    draft.write("network.activation", draft.choose("model.fcnet_activation", ACTIVATIONS), "model.fcnet_activation")
    write_scheduled(draft, "lr", "params.learning_rate")
    draft.copy("adam_epsilon", "params.optimizer_epsilon", Positive)
    draft.write("params.target_update_every", max(round(_target_steps(draft, sharded)), 1), _TARGET)
    draft.write("params.random_steps", 0)
    draft.allow_only(f"{_EXPLORATION}type", draft.defaults[f"{_EXPLORATION}type"])
    start, end, steps = (f"{_EXPLORATION}{name}" for name in ("initial_epsilon", "final_epsilon", "epsilon_timesteps"))
    if sharded:
        draft.write("params.epsilon", 0.4)
        draft.ignore("each of Ape-X's workers has an epsilon of its own", f"{start} {end} {steps}")
    else:
        ramp = {"start": draft.read(start, Fraction), "end": draft.read(end, Fraction)}
        draft.write("params.epsilon", ramp | {"steps": max(draft.read(steps, Count), 1)}, start, end, steps)
    for key, value in (("noisy", False), ("num_atoms", 1), ("tau", 1), ("td_error_loss_fn", "huber")):
        draft.allow_only(key, value)
    draft.ignore("it counts only with noisy or num_atoms", "sigma0 v_min v_max")


def _write_soft_targets(draft: Draft, sharded: bool, actor: tuple[str, str], critic: tuple[str, str]) -> None:
    """`actor` and `critic` are the keys of each one's widths and activation."""
    draft.copy(actor[0], "network.hidden", _Widths)
    draft.copy(critic[0], "network.critic_hidden", _Widths)
    draft.write("network.activation", draft.choose(actor[1], ACTIVATIONS), actor[1])
    draft.allow_only(critic[1], draft.read(actor[1]))
    draft.allow_only("use_state_preprocessor", False)
    write_scheduled(draft, "actor_lr", "params.learning_rate")
    write_scheduled(draft, "critic_lr", "params.critic_learning_rate")
    draft.ignore("actor and critic have settings of their own", "lr model.fcnet_*")
    updates = max(_target_steps(draft, sharded) * _updates_per_step(draft), 1)
    note = f"spread over {updates:.0f} updates, as targets move at each one here" if updates > 1 else ""
    draft.write("params.tau", tidy(draft.read("tau", Fraction) / updates), "tau", _TARGET, note=note)


def _write_action_noise(draft: Draft, sharded: bool) -> None:
    def number(name: str) -> float:
        return draft.read(f"{_EXPLORATION}{name}", NonNegative)

    kinds = {"GaussianNoise": "gaussian", "OrnsteinUhlenbeckNoise": "ornstein_uhlenbeck"}
    kind = draft.choose(f"{_EXPLORATION}type", {"PerWorker" * sharded + name: ours for name, ours in kinds.items()})
    draft.write("params.noise_type", kind, f"{_EXPLORATION}type")
    if kind == "gaussian":
        size, names = number("stddev"), ["stddev"]
    else:  # RLlib scales this noise by the whole range of an action, which is two of our halves.
        size, names = 2 * number("ou_base_scale") * number("ou_sigma"), ["ou_base_scale", "ou_sigma"]
        draft.copy(f"{_EXPLORATION}ou_theta", "params.noise_theta", Fraction)
        draft.write("params.noise_dt", 1.0)
    if sharded:
        noise: object = tidy(0.4 * size)
        draft.remarks.append("The calmest worker has an eighth of the noisiest one's noise here, and less in RLlib.")
    else:
        noise = {"start": tidy(size * number("initial_scale")), "end": tidy(size * number("final_scale"))}
        noise |= {"steps": max(draft.read(f"{_EXPLORATION}scale_timesteps", Count), 1)}
        names += ["initial_scale", "final_scale", "scale_timesteps"]
    draft.write("params.exploration_noise", noise, *(f"{_EXPLORATION}{name}" for name in names))
    draft.copy(f"{_EXPLORATION}random_timesteps", "params.random_steps", Count)
    draft.ignore("this type of noise does without it", f"{_EXPLORATION}ou_* {_EXPLORATION}stddev {_EXPLORATION}*scale*")


def _write_deterministic(draft: Draft, sharded: bool) -> None:
    actor, critic = (("actor_hiddens", "actor_hidden_activation"), ("critic_hiddens", "critic_hidden_activation"))
    _write_soft_targets(draft, sharded, actor, critic)
    _write_action_noise(draft, sharded)
    draft.copy("twin_q", "params.twin_critics", bool)
    draft.copy("policy_delay", "params.policy_delay", PositiveCount)
    noise = draft.read("target_noise", NonNegative) if draft.read("smooth_target_policy", bool) else 0.0
    draft.write("params.target_noise", noise, "target_noise", "smooth_target_policy")
    draft.copy("target_noise_clip", "params.target_noise_clip", NonNegative)
    draft.write("params.weight_decay", draft.read("l2_reg", NonNegative | None) or None, "l2_reg")
    if draft.copy("use_huber", "params.huber_loss", bool):
        draft.allow_only("huber_threshold", 1)
    draft.ignore("it counts only with use_huber", "huber_threshold")


def _write_sac(draft: Draft, sharded: bool) -> None:
    actor, critic = (
        (f"{name}.fcnet_hiddens", f"{name}.fcnet_activation") for name in ("policy_model_config", "q_model_config")
    )
    _write_soft_targets(draft, sharded, actor, critic)
    write_scheduled(draft, "alpha_lr", "params.temperature_learning_rate")
    draft.copy("initial_alpha", "params.initial_temperature", Positive)
    if draft.read("target_entropy") in ("auto", None):
        draft.write("params.target_entropy", None, "target_entropy")
        draft.remarks.append("For discrete actions the target entropy is half the most here, and 0.98 of it in RLlib.")
    else:
        draft.copy("target_entropy", "params.target_entropy", Number)
    draft.write("params.random_steps", draft.read(key := f"{_EXPLORATION}random_timesteps", Count) or 0, key)
    draft.allow_only("twin_q", True)


def write_replay(draft: Draft, algorithm: str) -> int:
    """Return the env steps in one round."""
    sharded = algorithm in ("apex", "apex_ddpg")
    _write_buffer(draft, sharded)
    round_steps = _write_rates(draft, sharded)
    draft.copy("learning_starts", "params.learning_starts", Count)
    draft.write("params.max_grad_norm", draft.read("grad_clip", Positive | None), "grad_clip")
    write = _write_q if "adam_epsilon" in draft.defaults else _write_sac if algorithm == "sac" else _write_deterministic
    write(draft, sharded)
    return round_steps
