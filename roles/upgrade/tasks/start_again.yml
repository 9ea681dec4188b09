---
- name: Start its work again
  ansible.builtin.include_tasks: "{{ __npu_health_steps.start_tasks }}"
  when: __npu_health_steps.start_tasks != ''

- name: Note that it is as it was
  npu.health.upgrade_step: {step: started}
