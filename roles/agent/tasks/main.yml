---
- name: See whether systemd runs, and whether the timer is enabled
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: [/run/systemd/system, "{{ __npu_health_agent_timer_link }}"]
  register: __npu_health_agent_found

- name: Remove what is not wanted
  ansible.builtin.import_tasks: remove.yml

- name: Install what is
  ansible.builtin.import_tasks: install.yml
  when: __npu_health_agent_present
