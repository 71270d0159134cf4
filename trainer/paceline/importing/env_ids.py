"""Env ids as other tools' files have them, some of which Gymnasium has since retired."""

import re

from paceline.importing.draft import Draft

_NEEDS_OLD_MUJOCO = ("Pusher-v4",)


def without_version(env_id: str) -> str:
    return re.sub(r"-v\d+$", "", env_id).lower()


def is_atari(env_id: str) -> bool:
    return bool(re.search(r"ALE/|NoFrameskip-|Deterministic-", env_id)) and "-ram" not in env_id


def working_versions(env_id: str) -> list[str]:
    """Return the ids of Gymnasium's envs of this name that can still be made, oldest first."""
    import gymnasium  # Here, because a server would otherwise wait for it at every start.

    named = [entry for entry in gymnasium.registry.values() if without_version(entry.id) == without_version(env_id)]
    # A retired MuJoCo env keeps its entry, with a function of this module that only raises.
    live = [entry for entry in named if getattr(entry.entry_point, "__module__", None) != "gymnasium.envs"]
    return [entry.id for entry in sorted(live, key=lambda x: x.version or 0) if entry.id not in _NEEDS_OLD_MUJOCO]


def write_env(draft: Draft, env_id: str) -> str:
    """Write the id that stands for `env_id` today, as the fate of the key `env`, and return it."""
    env_id, note = env_id.strip().removeprefix("ale_py:"), ""
    versions = working_versions(env_id)
    if same := [version for version in versions if version.lower() == env_id.lower()]:
        env_id = same[0]
    elif versions and without_version(env_id) != env_id.lower():
        env_id, note = versions[-1], f"{env_id} is retired, so this is the current version. Scores may differ"
    elif versions:
        env_id = versions[-1]
    elif not is_atari(env_id) and ":" not in env_id:
        note = "not one of Gymnasium's own: list the file that registers it under code, or write module:id"
    draft.write("env.id", env_id, "env", note=note)
    return env_id
