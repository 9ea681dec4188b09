---
- name: Find the odd ones out
  npu.health.odd_one_out:
  run_once: true # noqa: run-once[task]
  register: __npu_health_amendments

- name: Add that to their results
  ansible.builtin.import_tasks: amend.yml
