# For a model under about a billion weights, or a short context: short tasks in quieter worlds.
scenarios:
  hard_families: false
  clutter: 0.25
