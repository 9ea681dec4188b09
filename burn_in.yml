---
- name: Run the burn-in
  ansible.builtin.import_playbook: npu.health.burn_in
