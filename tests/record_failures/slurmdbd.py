"""Starts of slurmdbd."""

from .bench import DIED, LOG_FILE, SKIPPED, Bench, case, died_of

STARTED = "slurmdbd version .* started"


def start_with(bench: Bench, **parameters: str) -> None:
    bench.dbd_config |= parameters
    bench.run_database()
    bench.start_slurmdbd()


def start_after(bench: Bench, script: str) -> None:
    bench.configure_slurmdbd()
    bench.ctl.output(script)
    bench.start(bench.ctl, "slurmdbd")


def start_on_schema(bench: Bench, version: int) -> None:
    bench.run_slurmdbd()
    bench.configure(bench.ctl)
    bench.ctl.output("echo AccountingStorageType=accounting_storage/slurmdbd >>/etc/slurm/slurm.conf")
    bench.ctl.output("sacctmgr -i add cluster hpc; systemctl stop slurmdbd")
    bench.sql(f"update slurm_acct_db.convert_version_table set version = {version}")
    bench.start_slurmdbd()


@case("slurmdbd", STARTED)
def healthy(bench: Bench) -> None:
    bench.run_slurmdbd()


@case("slurmdbd", SKIPPED)
def config_missing(bench: Bench) -> None:
    bench.start(bench.ctl, "slurmdbd")


@case("slurmdbd", died_of("should be 600"))
def config_mode(bench: Bench) -> None:
    start_after(bench, "chmod 644 /etc/slurm/slurmdbd.conf")


@case("slurmdbd", died_of("not owned by SlurmUser|unable to read"))
def config_owner(bench: Bench) -> None:
    start_after(bench, "chown root: /etc/slurm/slurmdbd.conf")


@case("slurmdbd", died_of("unrecognized key"))
def unknown_key(bench: Bench) -> None:
    start_after(bench, "echo StoragePas=x >>/etc/slurm/slurmdbd.conf")


@case("slurmdbd", died_of("not configured to run SlurmDBD"))
def not_the_dbd_host(bench: Bench) -> None:
    start_with(bench, DbdHost="c0")


@case("slurmdbd", "Trying again")
def server_stopped(bench: Bench) -> None:
    bench.start_slurmdbd()


@case("slurmdbd", "Trying again")
def wrong_password(bench: Bench) -> None:
    start_with(bench, StoragePass="another")


@case("slurmdbd", "Trying again")
def wrong_password_with_log_file(bench: Bench) -> None:
    start_with(bench, StoragePass="another", LogFile=LOG_FILE)


@case("slurmdbd", f"Trying again|{DIED}")
def no_grant(bench: Bench) -> None:
    start_with(bench, StorageLoc="another_db")


# 22.05 creates the database and carries on, so there this is a healthy start.
@case("slurmdbd", DIED, series="24.11")
def database_missing(bench: Bench) -> None:
    bench.run_database(create=False)
    bench.start_slurmdbd()


@case("slurmdbd", died_of("Address already in use"))
def port_taken(bench: Bench) -> None:
    bench.occupy_port(bench.ctl, 6819)
    start_with(bench)


@case("slurmdbd", died_of("Munge encode failed"), series="24.11")
def munge_stopped(bench: Bench) -> None:
    bench.run_database()
    bench.configure_slurmdbd()
    bench.start(bench.ctl, "slurmdbd", munge=False)


@case("slurmdbd", died_of("schema is too old"), series="24.11")
def schema_too_old(bench: Bench) -> None:
    start_on_schema(bench, 2)


@case("slurmdbd", died_of("downgrading is not possible"), series="24.11")
def schema_too_new(bench: Bench) -> None:
    start_on_schema(bench, 99)
