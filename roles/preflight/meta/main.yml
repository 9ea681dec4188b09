---
galaxy_info:
  author: npu.health maintainers
  description: Judge each Ascend NPU host, and stop those that are not ready.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
