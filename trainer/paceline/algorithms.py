"""An algorithm is a row: who acts, in which loop, and who feeds which learner. Its defaults are in `spec.defaults`."""

from collections.abc import Callable
from typing import NamedTuple

from paceline.collectors.collector import Collector
from paceline.collectors.on_policy import AdvantageCollector, TrajectoryCollector
from paceline.collectors.transitions import ApexCollector, TransitionCollector
from paceline.envs.user_code import builder
from paceline.learners.deterministic import DeterministicLearner
from paceline.learners.kl_penalty import KLPenaltyLearner
from paceline.learners.learner import Learner
from paceline.learners.policy_gradient import PolicyGradientLearner
from paceline.learners.q_learning import QLearner
from paceline.learners.soft_actor_critic import SoftActorCriticLearner
from paceline.learners.split_updater import SplitUpdater
from paceline.learners.updater import LocalUpdater, WholeUpdater
from paceline.learners.vtrace import VTraceLearner
from paceline.loops.feeds.episodic import EpisodicReplay
from paceline.loops.feeds.feed import Feed
from paceline.loops.feeds.replay import Replay
from paceline.loops.feeds.rollouts import OnePass, ShuffledEpochs
from paceline.loops.feeds.sharded import ShardedReplay
from paceline.loops.feeds.trajectories import Trajectories
from paceline.loops.gradient_worker import GradientWorker
from paceline.loops.rollout_workers import Asynchronous, RolloutWorkers, Synchronous
from paceline.spec import Spec
from paceline.spec.params import EpisodicParams, PPOParams


class Algorithm(NamedTuple):
    collector: type[Collector]
    loop: type[RolloutWorkers]
    feed: Callable[..., Feed]
    learner: Callable[..., Learner]
    updater: type[LocalUpdater] = WholeUpdater


ALGORITHMS = {
    "pg": Algorithm(AdvantageCollector, Synchronous, OnePass, PolicyGradientLearner),
    "a2c": Algorithm(AdvantageCollector, Synchronous, OnePass, PolicyGradientLearner),
    "a3c": Algorithm(GradientWorker, Asynchronous, OnePass, PolicyGradientLearner, SplitUpdater),
    "ppo": Algorithm(AdvantageCollector, Synchronous, ShuffledEpochs, PolicyGradientLearner),
    "appo": Algorithm(TrajectoryCollector, Asynchronous, Trajectories, VTraceLearner),
    "impala": Algorithm(TrajectoryCollector, Asynchronous, Trajectories, VTraceLearner),
    "simple_q": Algorithm(TransitionCollector, Synchronous, Replay, QLearner),
    "dqn": Algorithm(TransitionCollector, Synchronous, Replay, QLearner),
    "apex": Algorithm(ApexCollector, Asynchronous, ShardedReplay, QLearner),
    "ddpg": Algorithm(TransitionCollector, Synchronous, Replay, DeterministicLearner),
    "td3": Algorithm(TransitionCollector, Synchronous, Replay, DeterministicLearner),
    "apex_ddpg": Algorithm(ApexCollector, Asynchronous, ShardedReplay, DeterministicLearner),
    "sac": Algorithm(TransitionCollector, Synchronous, Replay, SoftActorCriticLearner),
}


def algorithm_of(spec: Spec) -> Algorithm:
    """Return the spec's row, with the parts that its settings call for, and those of the user's own."""
    row, params = ALGORITHMS[spec.algorithm], spec.params
    if isinstance(params, PPOParams) and params.kl_coef:
        row = row._replace(learner=KLPenaltyLearner)
    if isinstance(params, EpisodicParams) and params.train_every_episodes:
        row = row._replace(feed=EpisodicReplay)
    return row._replace(learner=builder(spec.parts.learner, row.learner), feed=builder(spec.parts.feed, row.feed))
