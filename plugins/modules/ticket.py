#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ticket
short_description: Turn a recording into a page for the vendor's support
description:
  - Writes a Markdown page with a recorded host's serial numbers, slots, versions, fault codes and kernel log lines.
  - The page names no user, process or container.
author: npu.health maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npu.health.controller
options:
  replay:
    description: The recording, on the controller. It has to be given, here or as C(npu_health_replay).
    type: path
"""

EXAMPLES = r"""
- name: Write the page for one host
  npu.health.ticket:
    replay: npu-health-report/recordings/npu007.json
"""

RETURN = r"""
ticket:
  description: The page's path, which is C(tickets/<recording's name>.md) in the report folder.
  returned: success
  type: str
"""
