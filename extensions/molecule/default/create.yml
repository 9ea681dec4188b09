---
- name: Start the simulated hosts
  hosts: localhost
  gather_facts: false
  vars:
    fleet_inventory: "{{ molecule_ephemeral_directory }}/inventory/fleet.json"
  tasks:
    - name: Keep them up for as long as their inventory exists
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, sim.fleet, "{{ fleet_inventory }}"]
        chdir: "{{ playbook_dir }}/../../.."
        creates: "{{ fleet_inventory }}"
      environment:
        PYTHONPATH: tests
      async: 4000
      poll: 0

    - name: Wait until they are up
      ansible.builtin.wait_for:
        path: "{{ fleet_inventory }}"
        timeout: 120
