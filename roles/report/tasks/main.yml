---
- name: Summarise the fleet and write the reports
  tags: [always]
  npu.health.report:
  run_once: true # noqa: run-once[task]
