/** What a run's figures are called. A language model's steps are tokens, and its score is a reward. */

const AGENT = {
  metric: "episode/return_mean",
  score: "Return",
  steps: "Env steps",
  step: "step",
  rows: "rows",
};

const LANGUAGE: typeof AGENT = {
  metric: "reward/mean",
  score: "Reward",
  steps: "Tokens",
  step: "token",
  rows: "groups",
};

export const isLanguage = (algorithm: string) => algorithm.trim().toLowerCase() === "grpo";

export const termsOf = ({ algorithm }: { algorithm: string }) => (isLanguage(algorithm) ? LANGUAGE : AGENT);
