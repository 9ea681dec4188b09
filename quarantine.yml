---
- name: Quarantine and release
  ansible.builtin.import_playbook: npu.health.quarantine
