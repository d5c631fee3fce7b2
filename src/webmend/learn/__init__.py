"""This package finds selectors for values. Repair, the scout and `adopt` all call it.

`induction` starts from a person's example, `examples.learn` from a spider's pages and values,
`repair.relocate` from selectors that broke, and `audit.audit` asks whether a working selector
still reads what it used to.

Only `weights.json` is fitted. Unless a comment calls it a cost limit, every other number here was
set by hand, on the redesigns corpus and the tests' shops.
"""
