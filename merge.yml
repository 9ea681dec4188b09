---
- name: Merge reports
  ansible.builtin.import_playbook: npu.health.merge
