# forgehand's settings. Every key is optional, and `forgehand config show` lists them all.
# A pull request is reviewed with the copy of this file on its target branch.

# model: provider/name      # Unset picks one by the key that is set.
# instructions: Money is always an integer number of cents.

review:
  strictness: 2             # From 1, only what should block a merge, to 5, everything.
  on_push: blocked          # Review pushes while changes are requested. Or: always, never.
  # exclude: [docs/, "*.snap"]
  # exclusions: [Missing docstrings]

limits:
  max_cost_usd: 5           # A hard cap on each run.
