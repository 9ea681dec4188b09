---
- name: Run the gate
  ansible.builtin.import_playbook: npu.health.preflight
  vars:
    npu_health_enforce: false
    npu_health_report_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
