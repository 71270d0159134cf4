"""An algorithm of one's own: Munchausen DQN (Vieillard et al. 2020), which adds the policy's log to the reward."""

from paceline.learners.learner import Objective
from paceline.learners.replay import ReplayLearner
from paceline.ops.losses import huber, mean


class Munchausen(ReplayLearner):
    trained = ("q",)
    targets = ("q",)

    def __init__(self, spec, model, rng, temperature=0.03, bonus=0.9):
        super().__init__(spec, model, rng)
        self.model, self.temperature, self.bonus = model, temperature, bonus
        self.objectives = (Objective("q", self.loss),)

    def loss(self, state, batch, w):
        model, temperature, target = self.model, self.temperature, self.weights(state, "q.target")
        now, following = self.observation(batch), self.observation(batch, following=True)

        log_policy = (model.values(target, now) / temperature).log_softmax(-1)
        bonuses = self.bonus * (temperature * w.xp.pick(log_policy, batch["actions"])).clamp(min=-1)
        soft_values = temperature * (model.values(target, following) / temperature).logsumexp(-1)

        values = model.action_value(w, now, batch["actions"])
        loss = self.value_loss(batch | {"rewards": batch["rewards"] + bonuses}, w, [values], soft_values, huber)
        return loss._replace(sums=loss.sums | {"policy/bonus": mean(bonuses, batch["share"])})
