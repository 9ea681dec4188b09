#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_drain
short_description: Drain a batch of the upgrade playbook, or release it
description:
  - It serves the playbook C(npu.health.upgrade). It is not for use elsewhere, and may change in any release.
author: npu.health maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npu.health.schedulers
options:
  step: {description: The step., type: str, choices: [drain, release]}
"""

EXAMPLES = r"""
- name: Drain the batch
  npu.health.upgrade_drain:
    step: drain
  run_once: true
"""

RETURN = r"""
refused: {description: "For each host that could not be drained or released, why.", returned: always, type: dict}
"""
