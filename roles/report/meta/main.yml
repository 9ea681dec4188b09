---
galaxy_info:
  author: npu.health maintainers
  description: Print the fleet's summary and write its reports.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
