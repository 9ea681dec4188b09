---
- name: Judge the host
  # Or a run with --tags upgrade would upgrade a host that was never judged.
  tags: [always]
  block:
    - name: Check the host
      npu.health.check:
      register: npu_health_result
      # A failure here would print every event; the last task prints only the errors.
      failed_when: false
      # For a connection that stalls, which the deadline on the host cannot end.
      timeout: "{{ npu_health_deadline | default(120) | int | abs + 120 }}"

    - name: Compare it with the others
      ansible.builtin.import_tasks: odd_one_out.yml

    - name: Put it into the group of its verdict
      ansible.builtin.group_by:
        key: npu_health_{{ npu_health_result.verdict | default('blocked') }}
      changed_when: false

    - name: Stop a host that is not ready
      ansible.builtin.fail:
        msg: "{{ npu_health_result.error_messages | default(npu_health_result.msg) }}"
      when: npu_health_result.stop | default(true)
