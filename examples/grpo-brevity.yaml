# A user's own reward, which with a negative weight is a penalty on saying more than the answer.
algorithm: grpo
code: [brevity.py]
model: HuggingFaceTB/SmolLM2-135M-Instruct
dataset: comparisons.csv
rewards: [numeric_answer, {id: "brevity:wasted_characters", weight: -0.05}]
params: {max_new_tokens: 8, learning_rate: 1e-5}
stop: {iterations: 40}
