"""A cluster's private network: one namespace with a bridge, one more for each host, and no route out."""

from pathlib import Path

from .system import execute

NAMESPACES = Path("/run/netns")
SUBNET = "10.213.0"


class Network:
    def __init__(self, cluster_name: str) -> None:
        self.name = f"slurmwright-{cluster_name}"

    @property
    def enter(self) -> list[str]:
        """The prefix that runs a command on this network."""
        return ["nsenter", f"--net={NAMESPACES / self.name}"]

    def namespace_of(self, host: str) -> Path:
        return NAMESPACES / f"{self.name}.{host}"

    def create(self) -> None:
        execute("ip", "netns", "add", self.name)
        execute("ip", "-n", self.name, "link", "add", "bridge0", "type", "bridge")
        _bring_up(self.name, "bridge0", f"{SUBNET}.254")

    def attach(self, host: str, address: str) -> None:
        namespace, port = self.namespace_of(host).name, f"port{address.rsplit('.', 1)[1]}"
        execute("ip", "netns", "add", namespace)
        execute("ip", "-n", self.name, "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", namespace)
        execute("ip", "-n", self.name, "link", "set", port, "master", "bridge0", "up")
        _bring_up(namespace, "eth0", address)

    def remove(self) -> None:
        for namespace in [*NAMESPACES.glob(f"{self.name}.*"), *NAMESPACES.glob(self.name)]:
            execute("ip", "netns", "delete", namespace.name)


def _bring_up(namespace: str, device: str, address: str) -> None:
    execute("ip", "-n", namespace, "address", "add", f"{address}/24", "dev", device)
    for link in ("lo", device):
        execute("ip", "-n", namespace, "link", "set", link, "up")
