"""Is the driver's installation whole?"""

from __future__ import annotations

from .._check import ALWAYS, Facts, Findings, check
from .._model import FAIL, Finding
from .._probes import driver


@check("driver.paths", ALWAYS)
def paths(facts: Facts) -> Findings:
    """No driver file has become a directory.

    Reads: the files that containers mount: `npu-smi`, `hccn_tool`, `version.info`, and the driver's files in `/etc`.
    Blocks: when one is a directory, which is what Docker makes of a mount whose source is absent.
    Cure: stop the container that mounts it, remove the directory, and restore the file.
    Evidence: the vendor's installer.
    """
    for path in facts.get(driver.mounted_files):
        if facts.attempt(driver.is_directory, path):
            fix = (
                "A container mounted it while it was absent. Stop that container and rmdir the path; "
                "if the file is needed, install the driver again."
            )
            yield Finding(FAIL, path, "is a directory, expected a file", fix, cause=path)
    return "no driver file has become a directory"
