"""Real ssh logins to a test cluster, and a declaration under which pam_slurm_adopt decides on them."""

import subprocess

from .cluster import Cluster
from .declaration import Site

PAM_FILE = "/etc/pam.d/sshd"
ROTATION_FILE = "/etc/logrotate.d/slurmwright"
FRESH_CONNECTION = ("-oControlMaster=no", "-oControlPath=none")
# ada and bob are ordinary users, sue is in the group sudo, and Ansible connects as deploy.
ADD_USERS = """
groupadd --gid 3000 audit
for user in 3001:ada 3002:bob 3003:sue 3004:oscar 3005:ida 3006:deploy; do
  name=${user#*:}
  useradd --create-home --uid ${user%:*} $name
  install -D -m 644 /root/.ssh/authorized_keys /home/$name/.ssh/authorized_keys
done
usermod --append --groups sudo sue
usermod --append --groups audit ida
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deploy
# From OpenSSH 9.8, a few logins that are turned away shut out their address for a while.
if sshd -T | grep -q ^persourcepenalties; then
  echo 'PerSourcePenalties no' >/etc/ssh/sshd_config.d/no-penalties.conf
  systemctl restart ssh
fi
"""


def log_in(cluster: Cluster, host: str, user: str, script: str = "true") -> subprocess.CompletedProcess[str]:
    argv = ["ssh", "-F", str(cluster.ssh_config), *FRESH_CONNECTION, "-oLogLevel=INFO", "-l", user, host, script]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=60)


def who_gets_in(cluster: Cluster, host: str, users: str) -> str:
    return " ".join(user for user in users.split() if log_in(cluster, host, user).returncode == 0)


def set_up_users(site: Site) -> None:
    """Ansible then logs in to c0 anew for each task, as a user that only ssh's own options name."""
    for host in site.cluster:
        host.output("sh -e", ADD_USERS)
    options = f"-F {site.cluster.ssh_config} {' '.join(FRESH_CONNECTION)} -oUser=deploy"
    site.host_vars["c0"] = {"ansible_ssh_args": options, "ansible_become": True}
