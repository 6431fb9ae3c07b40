"""The packages are empty, so there is no cluster for the playbook. Its two modules are called as it calls them."""

import json
import platform
import shutil

from lab import CHECKOUT

SPEC = """Name: slurm-ohpc
Version: %{slurm}
Release: 1
Summary: None
License: None
BuildArch: noarch
Provides: /bin/sh
%description
%files
%post
systemctl restart ssh
"""
BUILD = """set -e
for version in 23.11.10 24.11.5; do rpmbuild --quiet -bb -D "slurm $version" -D '_rpmdir /srv/newer' slurm.spec; done
rpmsign --define '_gpg_name stand-in' --define '__gpg /usr/bin/gpg' --addsign /srv/newer/noarch/*.rpm
gpgconf --kill all
createrepo_c --quiet /srv/newer
rpm --upgrade --noscripts /srv/newer/noarch/*23.11.10*.rpm
printf '[newer]\\nbaseurl=file:///srv/newer\\ngpgcheck=1\\n' >/etc/yum.repos.d/newer.repo
"""


def test_dnf_upgrades_slurm_alone_and_restarts_nothing(cluster, witness):
    def call(module, **options):
        return json.loads(host.output(f"/srv/shared/slurmwright {module}", json.dumps(options)))

    host = cluster["c0"]
    shutil.copy(CHECKOUT / "bin" / platform.machine() / "slurmwright", cluster.shared)
    host.write("/tmp/slurm.spec", SPEC)
    host.output(BUILD)
    starts = witness.start_count("c0", "ssh")

    offer = call("slurm_info", purpose="upgrade")["observation"]["packages"]
    call("slurm_apply", order={"steps": [{"action": "install_packages", "version": offer["offered"]}]})

    assert (offer["installed"], offer["names"]) == ("23.11.10", ["slurm-ohpc"])
    assert host.output("rpm --query --queryformat '%{VERSION}' slurm-ohpc") == "24.11.5"
    assert witness.start_count("c0", "ssh") == starts
