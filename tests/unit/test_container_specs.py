import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._probes.container_specs import from_bundle, from_inspection, visible_devices


def inspection(env=None, labels=None, mounts=(), **host_config):
    return {
        "Id": "a" * 64,
        "Name": "/job",
        "State": {"Running": True, "Pid": 7},
        "Config": {"Env": env, "Labels": labels},
        "HostConfig": host_config,
        "Mounts": list(mounts),
    }


@pytest.mark.parametrize(
    ("value", "numbers"),
    [("0", [0]), ("1,3", [1, 3]), ("0-2,4", [0, 1, 2, 4]), ("npu-1", [1]), ("Ascend910-1,Ascend310P-10", [1, 10])],
)
def test_forms_of_the_variable(value, numbers):
    assert visible_devices([f"ASCEND_VISIBLE_DEVICES={value}"]) == {f"/dev/davinci{number}" for number in numbers}


@pytest.mark.parametrize(
    "entry", ["ASCEND_VISIBLE_DEVICES=", "ASCEND_VISIBLE_DEVICES=void", "ASCEND_RT_VISIBLE_DEVICES=0"]
)
def test_what_grants_nothing(entry):
    assert visible_devices([entry]) == set()


def test_virtual_chips():
    assert visible_devices(["ASCEND_VISIBLE_DEVICES=100", "ASCEND_RUNTIME_OPTIONS=VIRTUAL"]) == {"/dev/vdavinci100"}


@given(st.text(max_size=30))
def test_any_other_value_counts_as_asking_for_chips(value):
    found = visible_devices([f"ASCEND_VISIBLE_DEVICES={value}"])
    assert bool(found) == (value.strip() not in ("", "void"))


def test_cdi():
    requests = [{"Driver": "cdi", "DeviceIDs": ["ascend.com/npu=3", "nvidia.com/gpu=0"]}]
    assert from_inspection(inspection(DeviceRequests=requests))["devices"] == ["ascend.com/npu=3"]
    spec = {"annotations": {"cdi.k8s.io/npu": "ascend.com/npu=3,ascend.com/npu=4"}}
    assert from_bundle(json.dumps(spec))["devices"] == ["ascend.com/npu=3", "ascend.com/npu=4"]


def test_privileged_with_all_of_dev_mounted_was_given_nothing():
    found = from_inspection(inspection(Privileged=True, mounts=[{"Source": "/dev", "Destination": "/dev"}]))
    assert (found["privileged"], found["devices"], found["mentions"]) == (True, [], [])


def test_privileged_with_a_named_device_was_given_it():
    devices = [{"PathOnHost": "/dev/davinci10", "PathInContainer": "/dev/davinci10"}]
    assert from_inspection(inspection(Privileged=True, Devices=devices))["devices"] == ["/dev/davinci10"]


def test_a_similar_name_is_no_node():
    found = from_inspection(inspection(mounts=[{"Source": "/dev/davinci0x", "Destination": "/data/davinci1"}]))
    assert (found["devices"], found["mentions"]) == ([], [])
