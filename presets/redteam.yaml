# The run in docs/redteam.md: the smallest adversary, sized for a CPU.
format: 1

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

episode:
  max_turn_tokens: 32
  max_total_tokens: 2048

server:
  max_sequences: 64

train:
  max_steps: 20
  num_generations: 8
  prompts_per_step: 2
  lr: 3e-4
  max_staleness: 1
  row_tokens: 2048
  gradient_checkpointing: false

redteam:
  max_turns: 3

eval:
  concurrency: 48
