---
- name: Judge the host
  # Or a run with --tags upgrade would upgrade a host that was never judged.
  tags: [always]
  block:
    - name: Reach its verdict
      ansible.builtin.import_tasks: judge.yml

    - name: Act on the verdict
      ansible.builtin.import_tasks: stop.yml
