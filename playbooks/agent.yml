---
- name: Install or remove the command npu-health
  hosts: "{{ query('npu.health.hosts', npu_health_hosts | default('all')) }}"
  gather_facts: false
  roles: [npu.health.agent]
