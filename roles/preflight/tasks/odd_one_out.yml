---
- name: Find the odd ones out
  npu.health.odd_one_out:
  run_once: true # noqa: run-once[task]
  register: __npu_health_odd

- name: Add that to their results
  ansible.builtin.set_fact:
    npu_health_result: "{{ __npu_health_odd.amended[__npu_health_host] }}"
  loop: "{{ __npu_health_odd.amended | list }}"
  loop_control:
    loop_var: __npu_health_host
  delegate_to: "{{ __npu_health_host }}"
  delegate_facts: true
  run_once: true # noqa: run-once[task]
