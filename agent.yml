---
- name: Install the command
  ansible.builtin.import_playbook: npu.health.agent
