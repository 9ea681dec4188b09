---
- name: Take the faulty hosts and release the sound ones
  npu.health.quarantine:
  register: npu_health_quarantine
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ npu_health_scheduler_host | default('localhost') }}"
  become: "{{ npu_health_scheduler_become | default(false) }}"
