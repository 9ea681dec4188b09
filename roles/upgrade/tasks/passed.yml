---
- name: Run the upgrade
  ansible.builtin.include_tasks: "{{ __npu_health_steps.upgrade_tasks }}"
  when: __npu_health_gate.upgrade

- name: Note that it is installed
  npu.health.upgrade_step: {step: upgraded}

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ __npu_health_steps.return_wait }}"
  when: __npu_health_steps.reboot
  ignore_unreachable: true # the next task gives such a host its verdict

- name: Wait for the chips to come back
  npu.health.upgrade_step: {step: wait}

- name: Start its work
  ansible.builtin.include_tasks: "{{ __npu_health_steps.start_tasks }}"
  when: __npu_health_steps.start_tasks != ''

- name: Check its health and compare with the snapshot
  npu.health.upgrade_step: {step: verify}
