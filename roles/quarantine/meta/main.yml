---
galaxy_info:
  author: npu.health maintainers
  description: Drain or cordon the hosts that the gate found faulty, and give back those that pass.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
