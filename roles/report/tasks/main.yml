---
- name: Report on the fleet
  tags: [always]
  run_once: true # noqa: run-once[task]
  block:
    - name: Summarise the fleet and write the reports
      npu.health.report:
      register: npu_health_fleet

    - name: Pass the verdicts on
      ansible.builtin.import_tasks: stats.yml
