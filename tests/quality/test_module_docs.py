"""What validate-modules would check if it ran offline: the documentation agrees with the code."""

import json

import pytest

from plugins.module_utils._settings import INFO_OPTIONS, argument_spec, check_spec

SPECS = {"check": check_spec(), **{name: argument_spec(*options) for name, options in INFO_OPTIONS.items()}}


@pytest.mark.parametrize("module", SPECS)
def test_options_are_documented_as_they_are(controller, module):
    output = controller.with_collection("ansible-doc", "--json", f"npu.health.{module}").stdout
    documented = json.loads(output[output.index("{") :])[f"npu.health.{module}"]
    assert documented["examples"]
    assert documented["return"]
    assert {
        name: {key: value for key, value in option.items() if key != "description"}
        for name, option in documented["doc"]["options"].items()
    } == SPECS[module]
