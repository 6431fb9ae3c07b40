"""The role's variables: their documentation, and the values derived for users' templates."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pytest
import yaml

from lab import CHECKOUT

ROLE = CHECKOUT / "roles/openhpc"
SPECIFIED = yaml.safe_load((ROLE / "meta/argument_specs.yml").read_text())["argument_specs"]["variables"]["options"]
DEFINED = {
    name: value
    for folder in ("defaults", "vars")
    for name, value in yaml.safe_load((ROLE / folder / "main.yml").read_text()).items()
    if not name.startswith("_")
}


def test_every_variable_is_specified_with_its_real_default() -> None:
    assert DEFINED.keys() - SPECIFIED.keys() == set()
    stated = {name: option["default"] for name, option in SPECIFIED.items() if "default" in option}
    assert stated == {name: DEFINED[name] for name in stated}


def test_the_manual_names_every_variable() -> None:
    page = (CHECKOUT / "docs/variables.md").read_text()
    assert [name for name in SPECIFIED if f"`{name}`" not in page] == []


def test_ansible_doc_shows_the_variables() -> None:
    argv = ["ansible-doc", "--type=role", f"--roles-path={ROLE.parent}", "openhpc"]
    page = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout
    assert [name for name in SPECIFIED if name not in page] == []


@pytest.fixture(scope="module")
def derived(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    folder: Path = tmp_path_factory.mktemp("derived")
    names = ("openhpc_merged_config", "ohpc_gres_types", "ohpc_nodegroups_computed", "ohpc_slurm_packages")
    play = {
        "hosts": "n1",
        "gather_facts": False,
        "connection": "local",
        "vars_files": [str(ROLE / "defaults/main.yml"), str(ROLE / "vars/main.yml")],
        "tasks": [
            {"set_fact": {"cacheable": True, "memory_mb": {"real": {"total": 15731}}, "processor_vcpus": 4}},
            {"copy": {"dest": str(folder / "out.json"), "content": {name: f"{{{{ {name} }}}}" for name in names}}},
        ],
    }
    site = {
        "openhpc_cluster_name": "hpc",
        "openhpc_slurm_control_host_address": "10.0.0.1",
        "openhpc_jwt_enabled": "True",
        "openhpc_module_system_install": "False",
        "openhpc_config": {"slurmuser": "root", "KillWait": 5},
        "openhpc_nodegroups": [
            {"name": "cpu", "gres_autodetect": "nvml"},
            {"name": "empty", "gres": [{"conf": "nic:ib:2"}, {"conf": "nic:eth:1"}]},
        ],
    }
    (folder / "site.yml").write_text(json.dumps([play]))
    (folder / "hosts").write_text("[hpc_cpu]\nn1\n")
    argv = ["ansible-playbook", "--inventory=hosts", "site.yml", f"--extra-vars={json.dumps(site)}"]
    environment = os.environ | {"ANSIBLE_PYTHON_INTERPRETER": "auto_silent"}
    done = subprocess.run(argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    return json.loads((folder / "out.json").read_text())


def test_an_override_replaces_a_default_whatever_its_case(derived: dict[str, Any]) -> None:
    merged = derived["openhpc_merged_config"]
    assert (merged["SlurmUser"], merged["KillWait"]) == ("root", 5)
    assert "slurmuser" not in merged


def test_the_merged_configuration_holds_what_other_variables_imply(derived: dict[str, Any]) -> None:
    merged = derived["openhpc_merged_config"]
    assert merged["SlurmctldHost"] == "n1(10.0.0.1)"
    assert merged["AuthAltParameters"] == "jwt_key=/var/spool/slurmctld/jwt_hs256.key"
    assert merged["GresTypes"] == derived["ohpc_gres_types"] == "gpu,nic"
    assert merged["AccountingStorageType"] == "omit"


def test_only_nodegroups_with_hosts_are_computed(derived: dict[str, Any]) -> None:
    assert derived["ohpc_nodegroups_computed"] == {
        "cpu": {"inventory_group_name": "hpc_cpu", "first_host": "n1", "ram_mb": 14944, "def_mem_per_cpu": 3736}
    }


def test_lmod_can_be_left_out(derived: dict[str, Any]) -> None:
    assert derived["ohpc_slurm_packages"]["runtime"][-1] == "slurm-example-configs-ohpc"
