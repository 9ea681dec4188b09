#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: quarantine
short_description: Drain or cordon the faulty hosts, and give back those that pass
description:
  - Acts on each host's C(npu_health_result), in Slurm and Kubernetes. It releases only what it took itself.
  - A host that is only busy, that was not reached, or that could not be checked at all is neither taken nor released.
author: npu.health maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npu.health.schedulers
options:
  quarantine_share:
    description:
      - The largest share of a scheduler's nodes that may be held at once. Above V(0), one node always may.
      - If more would be, no new one is taken and the task fails.
    type: float
    default: 0.1
"""

EXAMPLES = r"""
- name: Keep work off the faulty hosts
  npu.health.quarantine:
    quarantine_share: 0.05
  run_once: true
  delegate_to: login01
"""

RETURN = r"""
schedulers:
  description: For each scheduler, the nodes C(taken), C(released), still C(held), C(held_by_others) and C(absent).
  returned: always
  type: dict
"""
