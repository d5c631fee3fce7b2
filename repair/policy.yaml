# Who may propose a repair, in order. The model is asked only when its key is set.
proposers: [builtin, model]
