"""Simulated NPU hosts. Only the NPU, its driver and its tools are stand-ins."""
