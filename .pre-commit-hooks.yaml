- id: forgehand
  name: forgehand
  description: Review the staged change, and stop the commit if a finding blocks.
  entry: forgehand review --staged
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes files has none to pass.
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
