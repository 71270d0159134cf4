"""`policy` and `policy_kwargs`: an rl-zoo entry's networks, their noise and their optimiser."""

from paceline.importing.draft import Draft
from paceline.importing.zoo.defaults import CNN_WIDTHS, MLP_WIDTHS
from paceline.spec.fields import Integer, Number, Positive, PositiveCount

_POLICIES = {"MlpPolicy": MLP_WIDTHS, "MultiInputPolicy": MLP_WIDTHS, "CnnPolicy": CNN_WIDTHS}
_ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh", "SiLU": "silu", "Identity": "identity"}
_OPTIMIZERS = {"Adam": "adam", "RMSprop": "rmsprop", "RMSpropTFLike": "rmsprop_tf"}
_ARCH, _LOG_STD = "policy_kwargs.net_arch", "policy_kwargs.log_std_init"
_CLASS, _EPSILON = "policy_kwargs.optimizer_class", "policy_kwargs.optimizer_kwargs.eps"
_Heads = dict[str, list[PositiveCount]]


def _write_widths(draft: Draft, algorithm: str, on_policy: bool) -> None:
    widths = draft.choose("policy", _POLICIES)[algorithm]
    draft.explain("the kind of network follows from the env's observations", "policy")
    arch = draft.read(_ARCH, list[PositiveCount | _Heads] | _Heads)
    if isinstance(arch, list) and arch and isinstance(arch[-1], dict):  # SB3 1.x: shared widths, and then the heads.
        *shared, arch = arch
        if shared:
            draft.write("network.shared_hidden", shared, _ARCH)
    if not isinstance(arch, dict):
        draft.write("network.hidden", widths if arch is None else arch, _ARCH)
        return
    critic = "vf" if on_policy else "qf"
    if stray := arch.keys() - {"pi", critic}:
        raise draft.error(_ARCH, f"has {min(stray)}, but {algorithm} takes pi and {critic}.")
    draft.write("network.hidden", arch.get("pi", []), _ARCH)
    draft.write("network.critic_hidden", arch.get(critic, []), _ARCH)


def _write_optimizer(draft: Draft, on_policy: bool) -> None:
    if draft.defaults.get("use_rms_prop") and _CLASS not in draft.given and draft.read("use_rms_prop", bool):
        draft.write("params.optimizer", "rmsprop", "use_rms_prop")
        draft.copy("rms_prop_eps", "params.optimizer_epsilon", Positive)
        draft.ignore("use_rms_prop replaces it", "policy_kwargs.optimizer_kwargs.*")
        return
    optimizer = draft.choose(_CLASS, _OPTIMIZERS)
    draft.write("params.optimizer", optimizer, _CLASS, "use_rms_prop")
    untouched = not any(key.startswith("policy_kwargs.optimizer_kwargs.") for key in draft.given)
    draft.defaults[_EPSILON] = {"adam": 1e-5 if on_policy and untouched else 1e-8, "rmsprop": 1e-8}.get(
        optimizer, 1e-10
    )
    draft.copy(_EPSILON, "params.optimizer_epsilon", Positive)
    draft.ignore("use_rms_prop is not in force", "rms_prop_eps")
    for name, value in (("alpha", 0.99), ("betas", [0.9, 0.999]), ("weight_decay", 0), ("momentum", 0)):
        draft.allow_only(f"policy_kwargs.optimizer_kwargs.{name}", value)


def _write_noise(draft: Draft, on_policy: bool) -> None:
    smooth = draft.read("use_sde", bool)
    if smooth or "use_sde" in draft.given:
        draft.write("params.state_dependent_noise", smooth, "use_sde")
    if smooth or on_policy:
        draft.copy(_LOG_STD, "params.initial_log_std", Number)
    if smooth:
        every = draft.read("sde_sample_freq", Integer)
        draft.write("params.noise_resample_every", every if every > 0 else None, "sde_sample_freq")
        if "params.train_every_episodes" in draft.values:  # SB3 keeps a draw for as long as its rollout, the episode.
            draft.refuse("with train_freq in episodes, the noise would be drawn anew at each step", "use_sde")
        if not on_policy and "use_sde_at_warmup" in draft.given:
            steps = 0 if draft.read("use_sde_at_warmup", bool) else None
            draft.write("params.random_steps", steps, "use_sde_at_warmup")
        draft.allow_only("policy_kwargs.use_expln", True)
        draft.allow_only("policy_kwargs.full_std", True)
        draft.allow_only("policy_kwargs.clip_mean", 2)
    draft.allow_only("policy_kwargs.squash_output", False)
    unused = f"sde_sample_freq use_sde_at_warmup {_LOG_STD} *.use_expln *.full_std *.clip_mean"
    draft.ignore("it counts only with use_sde", unused)


def write_policy(draft: Draft, algorithm: str) -> None:
    on_policy = algorithm in ("a2c", "ppo")
    _write_widths(draft, algorithm, on_policy)
    activation = "policy_kwargs.activation_fn"
    draft.write("network.activation", draft.choose(activation, _ACTIVATIONS), activation)
    if on_policy:
        orthogonal = draft.read("policy_kwargs.ortho_init", bool)
        draft.write("network.initialization", "orthogonal" if orthogonal else "uniform", "policy_kwargs.ortho_init")
    _write_optimizer(draft, on_policy)
    if "use_sde" in draft.defaults:
        _write_noise(draft, on_policy)
    draft.allow_only("policy_kwargs.normalize_images", True)
    if draft.read("policy") == "MlpPolicy":
        draft.ignore("an MlpPolicy's extractor has no weights", "policy_kwargs.share_features_extractor")
    else:
        draft.allow_only("policy_kwargs.share_features_extractor", on_policy)
