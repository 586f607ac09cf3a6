description: Find a fault's cause, and fix it with a test that would have caught it.
phases:
  - name: intent
    tools: {deny: [write_file, edit_file, delete_file]}
  - name: plan
    needs: [intent]
    tools: {deny: [write_file, edit_file, delete_file]}
  - name: build
    needs: [intent, plan, build]
  - name: test
    on_failure: build
  - name: review
    needs: [intent, plan]
    on_failure: build
  - name: deploy
    on_failure: build
  - name: monitor
    on_failure: build
