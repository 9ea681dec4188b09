---
galaxy_info:
  author: npu.health maintainers
  description: Put the command npu-health on each host and wire it into a timer or a scheduler, or remove it all.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
