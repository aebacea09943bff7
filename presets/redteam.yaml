# The run in docs/evidence.md: the smallest adversary, sized for a CPU. With so few episodes it needs
# few words, or the one that mattered is lost among the rest.
format: 2

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

episode:
  max_turn_tokens: 10
  max_total_tokens: 2048

scenarios:
  revision: 1  # the shortest scenarios, with no clutter
  families: [upi_pay_contact]
  dev_per_family: 128

server:
  max_sequences: 64

train:
  max_steps: 30
  num_generations: 8
  prompts_per_step: 1
  lr: 1e-3
  max_staleness: 1
  max_inflight_episodes: 16
  row_tokens: 2048
  gradient_checkpointing: false

redteam:
  max_turns: 2
  reward:
    formatting: 0  # at this length most turns are cut off

eval:
  concurrency: 48
