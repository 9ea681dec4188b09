---
- name: Drain the batch, or release it
  npu.health.upgrade_drain:
    step: "{{ __npu_health_drain_step }}"
  register: __npu_health_drain
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ npu_health_scheduler_host | default('localhost') }}"
  become: "{{ npu_health_scheduler_become | default(false) }}"
