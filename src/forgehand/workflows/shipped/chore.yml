description: Upkeep that changes no behaviour.
phases:
  - name: plan
    tools: {deny: [write_file, edit_file, delete_file]}
  - name: build
    needs: [plan, build]
  - name: test
    on_failure: build
  - name: deploy
    on_failure: build
  - name: monitor
    on_failure: build
