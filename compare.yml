---
- name: Compare two reports
  ansible.builtin.import_playbook: npu.health.compare
