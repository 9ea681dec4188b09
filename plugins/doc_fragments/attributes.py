# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How modules behave in check mode and diff mode."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Says what it would change.
    support: full
  diff_mode:
    description: Shows no difference.
    support: none
"""

    BURN_IN = r"""
options: {}
attributes:
  check_mode:
    description: Skipped in check mode, since it loads the chips and writes logs.
    support: none
  diff_mode:
    description: Has no difference to show.
    support: none
"""

    JUDGES = r"""
options: {}
attributes:
  action:
    description: Runs on the controller and contacts no host.
    support: full
  check_mode:
    description: Changes nothing.
    support: full
  diff_mode:
    description: Changes nothing.
    support: none
"""
