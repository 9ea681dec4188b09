---
- name: Upgrade the host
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
