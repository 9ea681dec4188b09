---
- name: Drain the batch and wait for its jobs
  ansible.builtin.import_tasks: scheduler.yml
  vars: {__npu_health_drain_step: drain}
  when: npu_health_drain | default(false) | bool

- name: Leave a host that could not be drained
  npu.health.upgrade_step: {step: undrained}
  when: inventory_hostname in __npu_health_drain.refused | default({})

- name: Upgrade the host
  when: inventory_hostname not in __npu_health_drain.refused | default({})
  block:
    - name: Begin
      npu.health.upgrade_step: {step: begin}
      register: __npu_health_steps

    - name: Stop its work
      ansible.builtin.include_tasks: "{{ __npu_health_steps.stop_tasks }}"
      when: __npu_health_steps.stop_tasks != ''

    - name: Gate it and take its snapshot
      npu.health.upgrade_step: {step: gate}
      register: __npu_health_gate

    - name: Give a blocked host its work back
      ansible.builtin.include_tasks: start_again.yml
      when: __npu_health_gate.start_again

    - name: Go on with a host that passed
      ansible.builtin.include_tasks: passed.yml
      when: __npu_health_gate.passed

  rescue:
    - name: Answer the failure
      ansible.builtin.include_tasks: failed.yml

- name: Release the hosts that are fit for work
  ansible.builtin.import_tasks: scheduler.yml
  vars: {__npu_health_drain_step: release}
  when: npu_health_drain | default(false) | bool

- name: Note a host that could not be released
  npu.health.upgrade_step: {step: unreleased}
  when: inventory_hostname in __npu_health_drain.refused | default({})
