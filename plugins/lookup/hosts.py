# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: A play's host pattern that may not come up empty
description:
  - Returns the pattern as it is, and fails if it matches no host within C(--limit).
    Ansible alone would skip the play and exit with 0, which a gate's caller would take for ready.
  - With no inventory at all, the pattern V(all) becomes V(localhost).
author: npu.health maintainers (!UNKNOWN)
options:
  _terms:
    description: A host pattern, or a list of them.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = r"""
- name: Work on the NPU hosts, and fail if there are none
  hosts: "{{ query('npu.health.hosts', 'npu') }}"
  roles: [npu.health.preflight]
"""

RETURN = r"""
_list:
  description: Host patterns.
  type: list
  elements: str
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleLookupError
from ansible.inventory.manager import InventoryManager
from ansible.plugins.lookup import LookupBase

DEFAULT_INVENTORY = "/etc/ansible/hosts"


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any], **kwargs: Any) -> list[str]:
        patterns = [str(pattern) for pattern in self._flatten(terms)]
        groups, limit = variables.get("groups", {}), variables.get("ansible_limit")
        if patterns == ["all"] and not groups.get("all") and _no_inventory_was_named(variables):
            patterns = ["localhost"]
        inventory = InventoryManager(self._loader, parse=False)
        for group, hosts in groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group)
        inventory.subset(limit)
        if not context.CLIARGS.get("syntax") and not (all(patterns) and inventory.get_hosts(patterns)):
            sources = ", ".join(variables.get("ansible_inventory_sources") or [])
            within = f" within --limit {limit}" if limit else ""
            raise AnsibleLookupError(
                f"No host matches '{','.join(patterns)}' (npu_health_hosts){within} in the inventory {sources}, "
                "so nothing was checked."
            )
        return patterns


def _no_inventory_was_named(variables: dict[str, Any]) -> bool:
    """A mistyped -i also gives an empty inventory, and must not end in checking the controller."""
    return set(variables.get("ansible_inventory_sources") or []) <= {DEFAULT_INVENTORY}
