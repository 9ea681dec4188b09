"""What the vendor's installer uses unless it is told otherwise."""

DEFAULT_PREFIX = "/usr/local/Ascend"
DEFAULT_ACCOUNT = "HwHiAiUser"
