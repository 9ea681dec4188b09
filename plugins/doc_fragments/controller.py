# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation shared by the modules that only write reports."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  report_dir:
    description: The report folder, on the controller. A relative path starts from the current folder.
    type: path
    default: npu-health-report
attributes:
  action:
    description: Runs on the controller and contacts no host.
    support: full
  check_mode:
    description: Writes its reports in check mode too, since they are what a dry run is for.
    support: full
  diff_mode:
    description: Reports are not shown as differences.
    support: none
notes:
  - An option that the task does not give is taken from the variable of the same name with the prefix C(npu_health_).
"""
