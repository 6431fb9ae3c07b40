import re

import pytest
import yaml

from lab import CHECKOUT


@pytest.fixture(scope="session")
def follow_manual():
    """Adds the first or a later example under a heading of docs/site.md to a declaration."""

    def follow(site, heading, number=0):
        section = (CHECKOUT / "docs/site.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        for name, value in yaml.safe_load(re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)[number]).items():
            site.vars[name] = site.vars.get(name, {}) | value if isinstance(value, dict) else value

    return follow


@pytest.fixture(scope="session", autouse=True)
def deployed(runtime_only, site):
    site.vars["openhpc_state_save_location"] = "/srv/shared/state"
    site.deploy()
