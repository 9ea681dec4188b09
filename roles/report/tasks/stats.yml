---
- name: Hand the verdicts to AWX workflows
  ansible.builtin.set_stats:
    aggregate: false
    data:
      npu_health_counts: "{{ npu_health_fleet.counts }}"
      npu_health_ready: "{{ npu_health_fleet.hosts.ready }}"
      npu_health_blocked: "{{ npu_health_fleet.hosts.blocked }}"
      npu_health_unreachable: "{{ npu_health_fleet.hosts.unreachable }}"
