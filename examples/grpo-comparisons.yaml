# Teaches a small model to say at once which of two numbers is the smaller. make_comparisons.py writes the data.
algorithm: grpo
model: HuggingFaceTB/SmolLM2-135M-Instruct
dataset: comparisons.csv
rewards: [numeric_answer]
params:
  prompts_per_step: 8
  group_size: 8
  max_new_tokens: 3
  learning_rate: 1e-5
evaluation: {every_steps: 5, prompts: 100}
checkpoint: {every_seconds: 300, keep: 1}
stop: {iterations: 40}
