# Who may propose a repair, in order. The model is asked only when its key is set.
proposers: [builtin, model]
model:
  # With `all`, the model gives a second opinion on every repair, and a disagreement goes to a
  # person. With `open`, it is asked only about what the built-in proposer leaves.
  targets: all
