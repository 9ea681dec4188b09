---
- name: Stop the simulated hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove their inventory, on which they end
      ansible.builtin.file:
        path: "{{ molecule_ephemeral_directory }}/inventory/fleet.json"
        state: absent
