# A small language model learns your own prompts. Upload a file with the columns prompt and answer.
name: GRPO on your dataset
algorithm: grpo
model: HuggingFaceTB/SmolLM2-135M-Instruct
dataset: prompts.jsonl
rewards: [numeric_answer]
params: {max_new_tokens: 16, learning_rate: 1e-5}
evaluation: {every_steps: 10}
stop: {iterations: 60}
