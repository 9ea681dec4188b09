---
- name: Write a vendor ticket
  ansible.builtin.import_playbook: npu.health.ticket
