"""Starts of munged."""

from .bench import Bench, case, died_of


def start_after(bench: Bench, script: str) -> None:
    bench.ctl.output(script)
    bench.start(bench.ctl, "munged")


@case("munged", "Started munge")
def healthy(bench: Bench) -> None:
    bench.start(bench.ctl, "munged")


@case("munged", died_of("Keyfile is insecure"))
def key_mode(bench: Bench) -> None:
    start_after(bench, "chmod 644 /etc/munge/munge.key")


@case("munged", died_of("Keyfile is insecure"))
def key_owner(bench: Bench) -> None:
    start_after(bench, "chown root: /etc/munge/munge.key")


@case("munged", died_of("No such file"))
def key_missing(bench: Bench) -> None:
    start_after(bench, "rm /etc/munge/munge.key")


@case("munged", died_of("at least"))
def key_too_short(bench: Bench) -> None:
    start_after(bench, "truncate -s 8 /etc/munge/munge.key")


@case("munged", died_of("group-writable"))
def etc_group_writable(bench: Bench) -> None:
    start_after(bench, "chmod g+w /etc")
