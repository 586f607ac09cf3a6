description: Sort what is wrong with a change into blockers, tech debt and what can be skipped.
phases:
  - name: review
