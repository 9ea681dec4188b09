---
- name: Upgrade behind the gate
  ansible.builtin.import_playbook: npu.health.upgrade
