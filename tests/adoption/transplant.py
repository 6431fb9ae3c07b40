"""Makes another site's files start on the test hosts. Every address is replaced, and none of its programs run."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from lab import WITHOUT_CGROUPS, Cluster
from lab.by_hand import put_files, start_accounting, start_munge
from lab.system import wait_until

SIDE_FILES = ("cgroup.conf", "gres.conf", "topology.conf")
# These name other machines, or need hardware, libraries or kernel features that the hosts lack.
DROPPED = re.compile(
    r"PluginDir|Auth\w+|CredType|CryptoType|AcctGather\w+Type|CliFilterPlugins|JobContainerType|BurstBufferType|MpiDefault|"
    r"PrologFlags|PlugStackConfig|FastSchedule|\w+PidFile|AccountingStorage(Backup|External)Host|AccountingStoragePass|"
    r"JobComp\w+|Slurmd?User|TaskPluginParam|BcastAddr|SlurmctldAddr|DefaultStorage\w+|Dbd(Addr|BackupHost)|"
    r"Storage(Pass|Port|BackupHost)|Port|UsePAM|CoreSpecCount|CPUSpecList|MemSpecLimit|CgroupPlugin|Archive\w+|"
    r"AccountingStoreJobComment|AccountingStorageLoc|CgroupReleaseAgentDir|TaskAffinity",
    re.IGNORECASE,
)
PROGRAM = re.compile(r"\w*(Prolog|Epilog|Prog|Program)(Slurmctld)?", re.IGNORECASE)
PAIR = re.compile(r'([\w.]+)\s*=\s*("[^"]*"\S*|\S+)')
LUA = "function slurm_job_submit() return slurm.SUCCESS end\nfunction slurm_job_modify() return slurm.SUCCESS end\n"


class Transplant:
    """The hosts ctl and ctl2 take the names of the site's controllers, and c0 and c1 those of two of its nodes."""

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster, self.folder, self.ctl = cluster, folder, cluster["ctl"]
        self.files: dict[str, str] = {}
        self.read("slurm.conf")
        self.conf_files = [*self.files]
        for name in SIDE_FILES:
            if (folder / name).exists():
                self.read(name)
        self.controllers = [
            value.split("(")[0]
            for value in self.values("SlurmctldHost") or self.values("ControlMachine|BackupController")
        ][:2]
        self.nodes: dict[str, str] = {}  # by host

    def read(self, name: str) -> None:
        text = (self.folder / Path(name).name).read_text(errors="replace")
        self.files[name] = re.sub(r"\\[ \t]*\n", " ", text) + "\n"
        for included in re.findall(r"(?im)^include\s+(\S+)", text):
            self.read(included)

    def lines(self, names: list[str] | None = None) -> Iterator[dict[str, str]]:
        for name in names or self.conf_files:
            for line in self.files.get(name, "").splitlines():
                yield {key.lower(): value for key, value in PAIR.findall(line.split("#")[0])}

    def values(self, keys: str, names: list[str] | None = None) -> list[str]:
        return [value for line in self.lines(names) for key, value in line.items() if re.fullmatch(keys, key, re.I)]

    def edit(self, change: Callable[[str, str, dict[str, str]], str | None]) -> None:
        """`change` gives the new value of each pair on its line, or None to drop the pair."""

        def edit_line(line: str) -> str:
            code, mark, comment = line.partition("#")
            pairs = {key.lower(): value for key, value in PAIR.findall(code)}

            def edit_pair(pair: re.Match[str]) -> str:
                value = change(pair[1].lower(), pair[2], pairs)
                return pair[0] if value == pair[2] else "" if value is None else f"{pair[1]}={value}"

            return PAIR.sub(edit_pair, code) + mark + comment

        self.files = {name: "\n".join(map(edit_line, text.split("\n"))) for name, text in self.files.items()}

    def expand(self, hostlist: str) -> list[str]:
        if "[" not in hostlist:
            return hostlist.split(",")
        conf = "printf 'ClusterName=x\\nSlurmctldHost=x\\n' >/tmp/least.conf; SLURM_CONF=/tmp/least.conf"
        return self.ctl.output(f"{conf} scontrol show hostnames '{hostlist}'").split()

    def name_the_hosts(self) -> None:
        hostnames = {}
        for line in self.lines():
            if line.get("nodename", "default").lower() != "default":
                names = self.expand(line["nodename"])
                hostnames |= dict(
                    zip(names, self.expand(line.get("nodehostname", line["nodename"])) * len(names), strict=False)
                )
        listed = ",".join(line["nodes"] for line in self.lines() if "partitionname" in line and "nodes" in line)
        used = [node for node in hostnames if node in self.expand(listed)] or [*hostnames]
        usable = [node for node in used if hostnames[node].split(".")[0] not in ("localhost", *self.controllers)]
        by_hostname = {hostnames[node]: node for node in reversed(usable)}
        chosen = [node for node in usable if node in by_hostname.values()]
        self.nodes = dict(zip(("c0", "c1"), dict.fromkeys(chosen[:1] + chosen[-1:]), strict=False))
        own = {host: hostnames[node] for host, node in self.nodes.items()} | dict(
            zip(("ctl", "ctl2"), self.controllers, strict=False)
        )
        # Every other name leads to the controller's host, where no slurmd listens.
        self.addresses = dict.fromkeys([*hostnames, *hostnames.values()], self.ctl.address)
        for host, name in own.items():
            self.addresses |= dict.fromkeys(
                (name, name.split(".")[0], self.nodes.get(host, name)), self.cluster[host].address
            )
        self.addresses.pop("localhost", None)
        for host in self.cluster:
            host.output(
                "cat >>/etc/hosts; sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf;"
                f"python3 -c 'import socket; socket.sethostname(\"{own.get(host.name, host.name)}\")'",
                "".join(f"{address} {name}\n" for name, address in self.addresses.items()),
            )

    def suit_the_hosts(self, key: str, value: str, line: dict[str, str]) -> str | None:
        name = value.split("(")[0]
        fixed = {
            "controladdr": self.ctl.address,
            "backupaddr": self.cluster["ctl2"].address,
            "accountingstoragehost": "ctl",
            "accountingstorageport": "6819",
            "dbdport": "6819",
            "dbdhost": "localhost",
            "storagehost": "localhost",
            "statesavelocation": "/srv/shared/state" if len(self.controllers) > 1 else "/var/lib/slurm/slurmctld",
            "autodetect": "off",
        } | {key.lower(): value for key, value in WITHOUT_CGROUPS.items()}
        if DROPPED.fullmatch(key) or (key == "slurmctldhost" and name not in self.controllers):
            return None
        if key == "slurmctldhost" and "(" in value:
            return f"{name}({self.addresses.get(name, self.ctl.address)})"
        if key == "nodeaddr":
            return ",".join(self.addresses.get(node, self.ctl.address) for node in self.expand(line["nodename"]))
        if key == "state" and "nodename" in line and set(self.expand(line["nodename"])) & set(self.nodes.values()):
            return "UNKNOWN"
        if key == "selecttype" and not self.cluster.image.is_before_trixie:
            return value.replace("cons_res", "cons_tres")
        return fixed.get(key, "ctl" if value == "localhost" and key in ("controlmachine", "slurmctldhost") else value)

    def drop_what_slurm_rejects(self) -> None:
        for _ in range(30):
            put_files([self.ctl], self.files)
            said = self.ctl.run("scontrol show hostnames x; timeout 2 slurmd -G -N none").stderr
            found = re.search(r"unrecognized key: (\w+)|(?:Bad|Invalid) (\w+)[:= ]|The (\w+) option is defunct", said)
            if not found or not self.values(key := found[1] or found[2] or found[3], [*self.files]):
                return
            self.edit(lambda name, value, _, key=key: None if name == key.lower() else value)

    def start(self) -> None:
        self.controllers = ["ctl" if name == "localhost" else name for name in self.controllers]
        hostnames = self.values("NodeHostname")
        has_database = "slurmdbd" in "".join(self.values("AccountingStorageType")[-1:])
        # Each test host runs one slurmd.
        self.edit(lambda key, value, _: None if key == "nodehostname" and hostnames.count(value) > 1 else value)
        self.edit(lambda key, value, _: None if key == "accountingstorageenforce" and not has_database else value)
        self.name_the_hosts()
        self.edit(self.suit_the_hosts)
        flags = ",".join([*self.values("SlurmdParameters"), "config_overrides"])
        self.edit(lambda key, value, _: None if key == "slurmdparameters" else value)
        ours = {"SlurmUser": "slurm", "SlurmdParameters": flags, "ProctrackType": "proctrack/linuxproc"}
        ours |= {"AccountingStorageHost": "ctl"} if has_database else {}
        ours |= {"StateSaveLocation": "/var/lib/slurm/slurmctld", "ClusterName": "site", "SlurmctldHost": "ctl"}
        lacking = {
            key: value
            for key, value in ours.items()
            if not self.values(key.replace("SlurmctldHost", "SlurmctldHost|ControlMachine"))
        }
        self.files["slurm.conf"] += "".join(f"{key}={value}\n" for key, value in lacking.items())
        if not self.cluster.image.is_before_trixie:
            self.files["cgroup.conf"] = self.files.get("cgroup.conf", "") + "CgroupPlugin=disabled\n"
        self.drop_what_slurm_rejects()
        programs = {value.strip('"').split()[0] for value in self.values(PROGRAM.pattern)}
        scripts = {
            path: "#!/bin/sh\nexit 0\n" for path in programs if not path.startswith(("/bin/", "/sbin/", "/usr/bin/"))
        }
        put_files(
            [*self.cluster], self.files | scripts | ({"job_submit.lua": LUA} if self.values("JobSubmitPlugins") else {})
        )
        folders = [str(Path(path).parent) for path in self.values(r"\w+LogFile")] + self.values("StateSaveLocation")
        devices = [device for files in self.values("File", ["gres.conf"]) for device in self.expand(files)]
        for host in self.cluster:
            host.run("".join(f"[ -d {folder} ] || install -d -o slurm {folder};" for folder in folders))
            host.run(
                "".join(
                    f"touch {path}; chown slurm {path};" for path in self.values(r"\w+LogFile") if "/dev/" not in path
                )
            )
            host.run("".join(f"mkdir -p {Path(path).parent}; mknod {path} c 1 3;" for path in devices))
            host.run(
                "".join(f"mkdir -p {path};" for path in [*self.values("SlurmdSpoolDir|TmpFS"), "/var/spool/slurmd"])
            )
        start_munge(self.cluster)
        self.give_nodes_their_gpus()
        if has_database:
            self.start_accounting()
        for host in ("ctl", "ctl2")[: len(self.controllers) or 1]:
            self.cluster[host].output("systemctl enable --now slurmctld")
        for host in self.nodes:
            self.cluster[host].output("systemctl enable --now slurmd")
        states = f"sinfo -ahN -n {','.join(self.nodes.values())} -o %t | sort -u"
        wait_until(lambda: self.ctl.run(states).stdout.strip() == "idle", "the nodes to be idle", 25)

    def give_nodes_their_gpus(self) -> None:
        """Many sites keep a gres.conf on each node, and publish one of them or none."""
        for host, node in self.nodes.items():
            lines = [
                line for line in self.lines(["gres.conf"]) if node in self.expand(line.get("nodename", node)) and line
            ]
            declared = [line.get("gres", "") for line in self.lines() if node in self.expand(line.get("nodename", "-"))]
            own, number = "", 0
            for name, *kind, count in (
                gres.split(":") for gres in ",".join(declared).split(",") if gres.startswith("gpu:")
            ):
                typed = "".join(f"Type={each} " for each in kind)
                own += f"Name={name} {typed}File=/dev/fake[{number}-{number + int(count) - 1}]\n"
                number += int(count)
            if own and sum(len(self.expand(line["file"])) for line in lines if "file" in line) < number:
                put_files([self.cluster[host]], {"gres.conf": own})
                self.cluster[host].output(f"for n in $(seq 0 {number}); do mknod /dev/fake$n c 1 3; done")

    def start_accounting(self) -> None:
        conf, self.files = self.files, {"slurmdbd.conf": ""}
        if (self.folder / "slurmdbd.conf").exists():
            self.read("slurmdbd.conf")
        self.edit(lambda key, value, line: None if key == "logfile" else self.suit_the_hosts(key, value, line))
        least = {
            "DbdHost": "localhost",
            "StorageType": "accounting_storage/mysql",
            "StorageUser": "slurm",
            "SlurmUser": "slurm",
        }
        self.files["slurmdbd.conf"] += "".join(
            f"{k}={v}\n" for k, v in least.items() if not self.values(k, [*self.files])
        )
        database, user = (
            [*self.values(key, [*self.files]), "slurm_acct_db"][0] for key in ("StorageLoc", "StorageUser")
        )
        text, self.files = self.files["slurmdbd.conf"], conf
        start_accounting(self.ctl, text, database, user)
        names = {name for value in self.values("QOS|AllowQos|DenyQos") for name in value.lower().split(",")} - {
            "all",
            "normal",
        }
        self.ctl.run(
            f"sacctmgr -i add cluster {self.values('ClusterName')[-1]};"
            f"sacctmgr -i add qos {','.join({*names, 'brief'})};"
            "sacctmgr -i add account physics MaxJobs=50; sacctmgr -i add user nobody account=physics;"
            f"sacctmgr -i modify account root set qos={','.join({*names, 'normal'})} defaultqos=normal"
        )
