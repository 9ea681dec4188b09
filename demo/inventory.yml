---
# Recordings of simulated hosts, not of real hardware. No host is contacted.
all:
  hosts:
    train-[01:05]:
    infer-01:
  vars:
    npu_health_replay: "{{ inventory_dir }}/recordings/{{ inventory_hostname }}.json"
