---
- name: Turn a recording into a page for the vendor
  hosts: "{{ query('npu.health.hosts', 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Write the page
      npu.health.ticket:
