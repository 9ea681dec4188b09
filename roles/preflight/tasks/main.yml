---
# Tagged always, so that a run with --tags upgrade cannot upgrade a host that was never judged.
- name: Check the host
  tags: [always]
  npu.health.check:
  register: npu_health_result
  # A failure here would print every event; the next task prints only the errors.
  failed_when: false
  # For a connection that stalls, which the deadline on the host cannot end.
  timeout: "{{ npu_health_deadline | default(120) | int | abs + 120 }}"

- name: Stop a host that is not ready
  tags: [always]
  ansible.builtin.fail:
    msg: "{{ npu_health_result.error_messages | default(npu_health_result.msg) }}"
  when: npu_health_result.stop | default(true)
