---
namespace: npu
name: health
version: 0.1.0
readme: README.md
authors: [npu.health maintainers]
description: Tells whether each Huawei Ascend NPU host is fit for a driver upgrade or a training job, and if not, why.
license: [GPL-3.0-or-later]
tags: [infrastructure, linux, monitoring, npu, ascend]
repository: https://example.org/npu.health
build_ignore:
  - .*
  - "*.tar.gz"
  - benchmarks
  - build
  - burn_in.yml
  - collections
  - demo
  - extensions
  - npu-health-report
  - compare.yml
  - merge.yml
  - preflight.yml
  - ticket.yml
  - upgrade.yml
  - pyproject.toml
  - requirements*.txt
  - agent.yml
  - quarantine.yml
  - schedulers.yml
  - scripts
  - tests
