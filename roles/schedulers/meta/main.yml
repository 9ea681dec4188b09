---
galaxy_info:
  author: npu.health maintainers
  description: Check that Slurm, Kubernetes and Ray see what the hosts have.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
