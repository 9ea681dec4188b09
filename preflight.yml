---
# Ansible finds the collection in collections/ beside this file, so a clone needs nothing installed.
- name: Run the gate
  ansible.builtin.import_playbook: npu.health.preflight
