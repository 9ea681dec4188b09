---
- name: Merge reports
  hosts: "{{ query('npu.health.hosts', 'localhost') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Merge them and judge the odd one out across all
      npu.health.merge:
      register: npu_health_fleet

    - name: Pass the verdicts on
      ansible.builtin.import_role:
        name: npu.health.report
        tasks_from: stats.yml

    - name: Fail unless every host is ready
      ansible.builtin.fail:
        msg: Not every host is ready.
      when: npu_health_fleet.stop
