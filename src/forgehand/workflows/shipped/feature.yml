description: New behaviour, from intent to a pull request whose checks pass.
phases:
  - name: intent
    tools: {deny: [write_file, edit_file, delete_file, run]}
  - name: plan
    needs: [intent]
    tools: {deny: [write_file, edit_file, delete_file]}
  - name: build
    needs: [intent, plan, build]
  - name: test
    on_failure: build
  - name: review
    needs: [plan]
    on_failure: build
  - name: document
    needs: [build]
    tools: {deny: [run]}
  - name: deploy
    on_failure: build
  - name: monitor
    on_failure: build
