---
galaxy_info:
  author: npu.health maintainers
  description: Prove that each Ascend NPU computes and that the chips can talk, and stop the hosts that fail.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
