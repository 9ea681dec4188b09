---
- name: Note the failure
  npu.health.upgrade_step: &failed
    step: failed
    task: "{{ ansible_failed_task.name | default(ansible_failed_task.action, true) }}"
    error: "{{ ansible_failed_result }}"
  register: __npu_health_failure

- name: Undo what was done
  # A host that is gone must not end the run before its summary.
  ignore_unreachable: true
  block:
    - name: Give an untouched host its work back
      ansible.builtin.include_tasks: start_again.yml
      when: __npu_health_failure.start_again

    - name: Roll back
      when: __npu_health_failure.roll_back
      block:
        - name: Run the rollback
          ansible.builtin.include_tasks: "{{ __npu_health_steps.rollback_tasks }}"

        - name: Note that it is rolled back
          npu.health.upgrade_step: {step: rolled_back}

  rescue:
    - name: Note that this failed too
      npu.health.upgrade_step: *failed
