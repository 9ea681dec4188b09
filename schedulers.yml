---
- name: Check the schedulers
  ansible.builtin.import_playbook: npu.health.schedulers
