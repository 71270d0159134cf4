"""RLlib's PG, A2C, A3C, PPO, IMPALA and APPO."""

import math

from paceline.importing.draft import Draft, tidy
from paceline.importing.rllib.running import ACTIVATIONS, envs_at_once, write_scheduled
from paceline.spec.fields import Fraction, NonNegative, Positive, PositiveCount

_SUMMED = ("a2c", "a3c", "impala")
"""Their losses are sums over the batch in RLlib, and means here, so limits on gradients shrink by its size."""


def _write_network(draft: Draft) -> None:
    widths, key = draft.read("model.fcnet_hiddens", list[PositiveCount]), "model.vf_share_layers"
    if draft.read(key, bool):
        draft.write("network.shared_hidden", widths, "model.fcnet_hiddens", key)
        draft.write("network.hidden", [], key)
    else:
        draft.write("network.hidden", widths, "model.fcnet_hiddens", key)
    draft.write("network.activation", draft.choose("model.fcnet_activation", ACTIVATIONS), "model.fcnet_activation")
    if draft.read("model.use_lstm", bool):
        draft.write("network.memory", "lstm", "model.use_lstm")
        draft.copy("model.lstm_cell_size", "network.memory_size", PositiveCount)
    else:
        draft.ignore("it counts only with use_lstm", "model.lstm_* model.max_seq_len")
    draft.allow_only("model.free_log_std", True)
    if "model.free_log_std" not in draft.given:
        draft.remarks.append("Continuous actions have one learnt deviation each, as with RLlib's free_log_std.")


def _write_synchronous_sizes(draft: Draft) -> int:
    length = math.ceil(draft.read("train_batch_size", PositiveCount) / envs_at_once(draft))
    if "network.memory" in draft.values:
        sequence = min(draft.copy("model.max_seq_len", "params.sequence_length", PositiveCount), length)
        length = math.ceil(length / sequence) * sequence
    rows = length * envs_at_once(draft)
    draft.write("params.rollout_length", length, "train_batch_size", note=f"{rows} steps from all the envs together")
    draft.ignore("train_batch_size decides the rollout, which is one fragment here", "rollout_fragment_length")
    return rows


def _write_asynchronous_sizes(draft: Draft) -> int:
    if not draft.values["workers.rollout"]:
        draft.write("workers.rollout", 1, "num_workers", note="an asynchronous algorithm needs one")
    length = draft.copy("rollout_fragment_length", "params.rollout_length", PositiveCount)
    draft.ignore("gradients go through a whole fragment here", "model.max_seq_len")
    return length * draft.values["num_envs"]


def _write_ppo(draft: Draft) -> None:
    draft.copy("sgd_minibatch_size", "params.minibatch_size", PositiveCount)
    draft.copy("num_sgd_iter", "params.epochs", PositiveCount)
    draft.copy("clip_param", "params.clip_range", NonNegative)
    cap = draft.read("vf_clip_param", Positive)
    draft.write("params.max_value_loss", cap if math.isfinite(cap) else None, "vf_clip_param")
    weight = draft.read("kl_coeff", NonNegative) if draft.read("use_kl_loss", bool) else 0
    draft.write("params.kl_coef", weight or None, "kl_coeff", "use_kl_loss")
    draft.copy("kl_target", "params.kl_target", Positive)
    draft.allow_only("shuffle_sequences", True)
    draft.allow_only("shuffle_batch_per_epoch", True)


def _write_vtrace(draft: Draft, algorithm: str) -> int:
    rows = draft.copy("train_batch_size", "params.batch_size", PositiveCount)
    threshold = draft.copy("vtrace_clip_rho_threshold", "params.rho_clip", Positive)
    draft.allow_only("vtrace_clip_pg_rho_threshold", threshold)
    uses = {"use_time_check": {"max_use": draft.read("num_sgd_iter", PositiveCount)}}
    draft.write("buffer.middleware", [{"staleness_check": {"max_staleness": 64}}, uses], "num_sgd_iter")
    optimizer = draft.choose("opt_type", {"adam": "adam", "rmsprop": "rmsprop"})
    draft.write("params.optimizer", optimizer, "opt_type")
    if optimizer == "rmsprop":
        epsilon = draft.read("epsilon", Positive) / (rows if algorithm in _SUMMED else 1)
        draft.write("params.optimizer_epsilon", tidy(epsilon), "epsilon")
        draft.allow_only("decay", 0.99)
        draft.allow_only("momentum", 0)
    draft.ignore("it counts only with opt_type rmsprop", "epsilon decay momentum")
    for key, value in (("vtrace", True), ("replay_proportion", 0), ("use_kl_loss", False), ("tau", 1)):
        draft.allow_only(key, value)
    if algorithm == "appo":
        draft.copy("clip_param", "params.clip_range", NonNegative)
        draft.write("params.target_update_every", rows, "train_batch_size")
    draft.ignore("V-trace does without it", "lambda use_gae kl_coeff kl_target")
    draft.ignore("only the order of batches depends on it", "minibatch_buffer_size replay_buffer_num_slots")
    return rows


def write_on_policy(draft: Draft, algorithm: str) -> int:
    """Return the env steps in one round."""
    _write_network(draft)
    write_scheduled(draft, "lr", "params.learning_rate")
    write_scheduled(draft, "entropy_coeff", "params.entropy_coef")
    draft.write("params.optimizer_epsilon", 1e-8)
    draft.write("params.normalize_advantages", algorithm == "ppo")
    synchronous = algorithm in ("pg", "a2c", "ppo")
    rows = round_steps = _write_synchronous_sizes(draft) if synchronous else _write_asynchronous_sizes(draft)
    if algorithm in ("impala", "appo"):
        rows = _write_vtrace(draft, algorithm)
    else:
        draft.copy("lambda", "params.gae_lambda", Fraction)
        draft.allow_only("use_gae", True)
    draft.allow_only("use_critic", True)

    weight = draft.read("vf_loss_coeff", NonNegative)
    if algorithm == "ppo":
        _write_ppo(draft)
        draft.write("params.value_coef", weight, "vf_loss_coeff")
    else:
        draft.write("params.value_coef", weight / 2, "vf_loss_coeff", note="RLlib halves the squared error")
    if (limit := draft.read("grad_clip", Positive | None)) and algorithm in _SUMMED:
        draft.write(
            "params.max_grad_norm", tidy(limit / rows), "grad_clip", note=f"RLlib sums the loss over {rows} steps"
        )
    else:
        draft.write("params.max_grad_norm", limit, "grad_clip")
    if algorithm == "pg":
        draft.remarks.append("PG subtracts a learnt baseline from its returns here, and not in RLlib.")
    return round_steps
