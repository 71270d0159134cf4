"""Each algorithm's `params`. A setting is described once, and an algorithm lists only the defaults that it changes."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, model_validator

from paceline.spec.fields import (
    AnyCase,
    Count,
    Fraction,
    NonNegative,
    Number,
    Positive,
    PositiveCount,
    Schedule,
    Scheduled,
    Section,
    suggest,
)


def _probability(schedule: Schedule) -> Schedule:
    if (highest := max(schedule.start, schedule.end)) > 1:
        raise ValueError(f"is a probability, so at most 1, got {highest:g}.")
    return schedule


constant = Schedule.constant

LearningRate = Annotated[Scheduled, Field(description="The optimiser's step size.")]
MaxGradNorm = Annotated[Positive | None, Field(description="Gradients are scaled down to this norm. Null: never.")]
RolloutLength = Annotated[PositiveCount, Field(description="Steps that each env takes between two rounds of learning.")]
EntropyCoef = Annotated[Scheduled, Field(description="Weight of the bonus that keeps the policy random.")]
GaeLambda = Annotated[Fraction, Field(description="0 trusts the critic most, 1 the observed rewards.")]
NormalizeAdvantages = Annotated[bool, Field(description="Scale each batch's advantages to mean 0 and deviation 1.")]
ClipRange = Annotated[Scheduled, Field(description="How far from 1 a probability ratio may go and still be pushed.")]
BatchSize = Annotated[PositiveCount, Field(description="Transitions in one update.")]
TrainEvery = Annotated[PositiveCount, Field(description="Env steps between two rounds of updates.")]
LearningStarts = Annotated[Count, Field(description="Env steps before the first update.")]
NStep = Annotated[PositiveCount, Field(le=1000, description="Rewards summed before bootstrapping.")]
TargetUpdateEvery = Annotated[PositiveCount, Field(description="Env steps between two copies to the target network.")]
Epsilon = Annotated[Scheduled, AfterValidator(_probability), Field(description="Chance of a random action.")]
Double = Annotated[bool, Field(description="Choose the next action with the online network (double DQN).")]
Dueling = Annotated[bool, Field(description="Split Q into a state value and advantages.")]
TwinCritics = Annotated[bool, Field(description="Learn two critics, and bootstrap from the lower.")]
PolicyDelay = Annotated[PositiveCount, Field(description="Critic updates for each update of the actor.")]
TargetNoise = Annotated[NonNegative, Field(description="Noise on the target's actions, in half action ranges.")]
ExplorationNoise = Annotated[Scheduled, Field(description="Deviation of the noise on actions, in half action ranges.")]
OptimizerEpsilon = Annotated[Positive, Field(description="Added to the gradient's running size, which divides it.")]


class Params(Section):
    algorithm: ClassVar[str]

    learning_rate: LearningRate = constant(3e-4)
    max_grad_norm: MaxGradNorm = None

    @model_validator(mode="before")
    @classmethod
    def _complete_schedules(cls, data: Any) -> Any:
        """Let `epsilon: {end: 0.1}` keep the rest of a default that is a schedule."""
        if not isinstance(data, dict):
            return data
        defaults = {name: field.default for name, field in cls.model_fields.items() if isinstance(data.get(name), dict)}
        moving = {name: x for name, x in defaults.items() if isinstance(x, Schedule) and x.start != x.end}
        return data | {name: dict(default) | data[name] for name, default in moving.items()}

    @classmethod
    def word_unknown_key(cls, key: str) -> str:
        return f"unknown key for {cls.algorithm}. {suggest(key, cls.model_fields)}"


class AgentParams(Params):
    gamma: Fraction = Field(0.99, description="The discount on rewards that are one step further away.")
    optimizer: Annotated[Literal["adam", "rmsprop", "rmsprop_tf"], AnyCase] = Field(
        "adam", description="The update rule. rmsprop is torch's form, and rmsprop_tf is TensorFlow's."
    )
    optimizer_epsilon: OptimizerEpsilon = 1e-8


class GaussianParams(AgentParams):
    """Of the algorithms whose policy draws continuous actions from a Gaussian."""

    state_dependent_noise: bool = Field(
        False, description="Explore smoothly, with noise that is a random function of the state (gSDE)."
    )
    noise_resample_every: PositiveCount | None = Field(
        None, description="With state_dependent_noise: steps between two draws of it. Null: once in each rollout."
    )


class OnPolicyParams(GaussianParams):
    max_grad_norm: MaxGradNorm = 0.5
    optimizer_epsilon: OptimizerEpsilon = 1e-5
    rollout_length: RolloutLength = 128
    entropy_coef: EntropyCoef = constant(0.0)
    value_coef: NonNegative = Field(0.5, description="Weight of the critic's loss.")
    max_value_loss: Positive | None = Field(None, description="A cap on each step's squared value error. Null: none.")
    initial_log_std: Number = Field(0.0, ge=-10, le=2, description="First log deviation of continuous actions.")
    normalize_advantages: NormalizeAdvantages = True


class PolicyGradientParams(OnPolicyParams):
    gae_lambda: GaeLambda = 0.95
    sequence_length: PositiveCount = Field(
        16, description="With memory: steps to backpropagate through. It must divide rollout_length."
    )


class PGParams(PolicyGradientParams):
    algorithm = "pg"
    learning_rate: LearningRate = constant(3e-3)
    rollout_length: RolloutLength = 256
    gae_lambda: GaeLambda = 1.0


class A2CParams(PolicyGradientParams):
    algorithm = "a2c"
    learning_rate: LearningRate = constant(1e-3)
    rollout_length: RolloutLength = 16


class A3CParams(A2CParams):
    algorithm = "a3c"
    rollout_length: RolloutLength = 32


class PPOParams(PolicyGradientParams):
    algorithm = "ppo"
    learning_rate: LearningRate = constant(1e-3)
    epochs: PositiveCount = Field(8, description="Passes over each rollout.")
    minibatch_size: PositiveCount = Field(256, description="Steps in one update.")
    clip_range: ClipRange = constant(0.2)
    kl_coef: Positive | None = Field(None, description="Weight of a penalty on leaving the acting policy. Null: none.")
    kl_target: Positive | None = Field(
        None, description="With kl_coef: tune it after each iteration, to hold the KL near this. Null: keep it."
    )


class ImpalaParams(OnPolicyParams):
    algorithm = "impala"
    learning_rate: LearningRate = constant(1e-3)
    rollout_length: RolloutLength = 32
    entropy_coef: EntropyCoef = constant(0.005)
    batch_size: PositiveCount | None = Field(
        None, description="Steps in one update, rounded down to whole trajectories. Null: one worker's rollout."
    )
    rho_clip: Positive = Field(1.0, description="V-trace's cap on the importance weight of each error.")
    trace_clip: Positive = Field(1.0, description="V-trace's cap on the weights that carry errors back in time.")


class APPOParams(ImpalaParams):
    algorithm = "appo"
    clip_range: ClipRange = constant(0.2)
    target_update_every: TargetUpdateEvery = 1024


class ReplayParams(AgentParams):
    batch_size: BatchSize = 256
    train_every: TrainEvery = 1
    updates_per_train: PositiveCount = Field(1, description="Updates for every train_every env steps.")
    learning_starts: LearningStarts = 1000
    random_steps: Count | None = Field(None, description="Env steps of random actions at first. Null: learning_starts.")
    n_step: NStep = 1

    @property
    def exploration(self) -> Schedule | None:
        """How much noise acting adds. None if the policy has its own."""
        return None


class EpisodicParams(ReplayParams):
    """Of the algorithms that can learn between episodes: those in which acting waits for learning."""

    train_every_episodes: PositiveCount | None = Field(
        None, description="Hold updates back until this many episodes have ended. Null: do not."
    )
    updates_after_episodes: PositiveCount | None = Field(
        None, description="With train_every_episodes: the updates to make then. Null: all that were held back."
    )


class ShardedReplayParams(ReplayParams):
    rollout_length: RolloutLength = 64
    replay_shards: PositiveCount = Field(2, le=64, description="Parts that the buffer is split into.")
    remote_shards: bool = Field(False, description="Keep each shard in a worker, and not in the learner's process.")


class QParams(ReplayParams):
    learning_rate: LearningRate = constant(5e-4)
    max_grad_norm: MaxGradNorm = 10.0
    batch_size: BatchSize = 64
    train_every: TrainEvery = 4
    target_update_every: TargetUpdateEvery = 500
    epsilon: Epsilon = Schedule.model_construct(start=1.0, end=0.02, steps=20_000)
    double: Double = False
    dueling: Dueling = False

    @property
    def exploration(self) -> Schedule:
        return self.epsilon


class SimpleQParams(QParams, EpisodicParams):
    algorithm = "simple_q"


class ImprovedQParams(QParams):
    n_step: NStep = 3
    double: Double = True
    dueling: Dueling = True


class DQNParams(ImprovedQParams, EpisodicParams):
    algorithm = "dqn"


class ApexParams(ImprovedQParams, ShardedReplayParams):
    algorithm = "apex"
    epsilon: Epsilon = Field(constant(0.4), description="The most random env's; the others go down to its 8th power.")


class SoftTargetParams(ReplayParams):
    learning_rate: LearningRate = constant(1e-3)
    tau: Fraction = Field(0.005, description="How far target networks move towards the online ones in an update.")
    critic_learning_rate: Scheduled | None = Field(None, description="The critics' step size. Null: learning_rate.")


class DeterministicParams(SoftTargetParams):
    exploration_noise: ExplorationNoise = constant(0.1)
    noise_type: Annotated[Literal["gaussian", "ornstein_uhlenbeck"], AnyCase] = Field(
        "gaussian", description="Noise that is drawn anew at each step, or that drifts from 0 through each episode."
    )
    noise_theta: Fraction = Field(0.15, description="How strongly Ornstein-Uhlenbeck noise is pulled back to 0.")
    noise_dt: Positive = Field(0.01, le=1, description="The time that a step takes, for Ornstein-Uhlenbeck noise.")
    huber_loss: bool = Field(False, description="Penalise the critics' errors beyond 1 in a line, not by their square.")
    weight_decay: Positive | None = Field(None, description="Weight of an L2 penalty on the networks. Null: none.")
    twin_critics: TwinCritics = False
    policy_delay: PolicyDelay = 1
    target_noise: TargetNoise = 0.0
    target_noise_clip: NonNegative = Field(0.5, description="The limit on target_noise's draws.")

    @property
    def exploration(self) -> Schedule:
        return self.exploration_noise


class DDPGParams(DeterministicParams, EpisodicParams):
    algorithm = "ddpg"


class TD3Params(DeterministicParams, EpisodicParams):
    algorithm = "td3"
    twin_critics: TwinCritics = True
    policy_delay: PolicyDelay = 2
    target_noise: TargetNoise = 0.2


class ApexDDPGParams(DeterministicParams, ShardedReplayParams):
    algorithm = "apex_ddpg"
    train_every: TrainEvery = 4
    n_step: NStep = 3
    exploration_noise: ExplorationNoise = Field(
        constant(0.4), description="The noisiest env's; the others go down to an eighth of it."
    )


class SACParams(SoftTargetParams, GaussianParams, EpisodicParams):
    algorithm = "sac"
    initial_log_std: Number = Field(-3.0, ge=-10, le=2, description="First log deviation of state_dependent_noise.")
    temperature_learning_rate: Scheduled | None = Field(
        None, description="The temperature's step size. Null: learning_rate."
    )
    initial_temperature: Positive = Field(1.0, description="The first weight of the entropy bonus.")
    learn_temperature: bool = Field(True, description="Tune the temperature to hold target_entropy.")
    target_entropy: Number | None = Field(
        None, description="Null: minus the number of continuous actions, or half the most that discrete ones allow."
    )
