"""The example `cluster.yaml`."""

from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML

from sweeps.execution.cluster import GPU_ONLY_LABEL
from tests.support import ROOT

CONFIG_TEXT = (ROOT / "cluster.yaml").read_text()
CONFIG = prepare_config(YAML(typ="safe").load(CONFIG_TEXT))
NODE_TYPES = CONFIG["available_node_types"]


def test_config_is_valid_and_images_have_locked_ray_version():
    validate_config(CONFIG)
    for image in (CONFIG["docker"]["image"], NODE_TYPES["training"]["docker"]["worker_image"]):
        version = image.split(":")[1].split("-")[0]
        assert f"ray=={version}" in (ROOT / "requirements.lock").read_text().split()


def test_setup_commands_install_this_checkout():
    ((target, source),) = CONFIG["file_mounts"].items()
    assert source == "."
    assert f"'{target}[cluster]'" in CONFIG["worker_setup_commands"][-1]


def test_workers_are_spot_cpus_and_gpus_that_scale_to_zero():
    assert NODE_TYPES["simulation"]["min_workers"] == NODE_TYPES["training"]["min_workers"] == 0
    assert NODE_TYPES["simulation"]["node_config"]["InstanceMarketOptions"] == {
        "MarketType": "spot"
    }
    assert NODE_TYPES["training"]["resources"]["GPU"]
    assert NODE_TYPES["training"]["labels"] == {GPU_ONLY_LABEL: "true"}


def test_config_opens_no_public_port():
    # For a node without a security group, Ray creates one that is open to the internet.
    assert all(node["node_config"]["SecurityGroupIds"] for node in NODE_TYPES.values())
    assert "0.0.0.0" not in repr(CONFIG)
    assert CONFIG["auth_mode"] == "token"
