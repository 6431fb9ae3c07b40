#include "daemons/database.hpp"
#include "slurm/accounting.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// The database host needs no slurm.conf, so the client gets one made from slurmdbd.conf.
Answer slurmdbd_answers(const Daemon& daemon, Seconds limit) {
    const auto settings = slurmdbd_settings(daemon);
    std::string text = "ClusterName=probe\nSlurmctldHost=localhost\nAccountingStorageHost=localhost\n"
                       "AccountingStorageType=accounting_storage/slurmdbd\n";
    for (const auto& [theirs, ours] : Fields{{"dbdport", "AccountingStoragePort"},
                                             {"authtype", "AuthType"},
                                             {"authinfo", "AuthInfo"},
                                             {"slurmuser", "SlurmUser"},
                                             {"plugindir", "PluginDir"}}) {
        text += settings.contains(theirs) ? spell_line({{ours, settings.at(theirs)}}) + "\n" : "";
    }
    const auto output = SlurmClient(daemon.system, Config(Files{{slurm_conf, text}}))
                            .run({"sacctmgr", "-nP", "show", "cluster"}, limit, daemon.dies());
    return output.ok() ? Answer{true} : no_answer(output);
}

LoadedConfig slurmdbd_on_disk(const Daemon& daemon, Version /*release*/) {
    const auto text = read_file(daemon.system, daemon.own_file()).value_or("");
    return {.digest = settings_digest(text),
            .jwt_key = jwt_key_digest(daemon.system, lookup(plain_settings(text), "authaltparameters"))};
}

Output count_statements(const Daemon& daemon, std::string_view pattern) {
    return query_database(daemon, fmt::format("select count(*) from information_schema.processlist where "
                                              "db = database() and id != connection_id() and info rlike '{}'",
                                              pattern));
}

// A server that cannot be asked may be busy too. One that turns the client away is not what slurmdbd waits for.
bool database_is_busy(const Daemon& daemon) {
    const auto statements = count_statements(daemon, ".");
    return parse_integer(trim(statements.out)).value_or(0) > 0 || statements.timed_out ||
           statements.status == Output::not_found || contains(statements.err, "ERROR 1040"); // too many connections
}

// No level of logging can hide the server's work.
bool database_is_being_altered(const Daemon& daemon) {
    return parse_integer(trim(count_statements(daemon, "^(alter|update|insert) ").out)).value_or(0) > 0;
}

// slurmdbd reads and checks its file before it looks at its options.
void check_slurmdbd_conf(const Daemon& daemon, Findings& findings) {
    auto output =
        daemon.system.run({.argv = {daemon.unit.program, "-V"}, .environment = {{"SLURM_CONF", daemon.conf_path()}}});
    if (output.ok()) {
        output = query_database(daemon, "select 1");
        if (!contains(output.err, "Access denied") && !contains(output.err, "Can't connect")) {
            return;
        }
    }
    findings.add({.summary = "Refused: slurmdbd on {hosts} could not start on its files.",
                  .cause = mask_secret_values(output.complaint()),
                  .remedy = fmt::format("Correct {}, and check that its database server runs.", daemon.own_file()),
                  .kind = "refused"});
}

void explain_silent_slurmdbd(const Daemon& /*daemon*/, Diagnostic& diagnostic) {
    diagnostic.remedy = fmt::format("It listens only once it has its database: check that the server runs, and the "
                                    "password. With {}=info in slurmdbd.conf it logs the reason.",
                                    slurmdbd_journal_key);
}

} // namespace

extern const Probe slurmdbd_probe{
    .answers = slurmdbd_answers,
    .works = slurmdbd_answers,
    .on_disk = slurmdbd_on_disk,
    .log_file = [](const Daemon& daemon) { return std::string(lookup(slurmdbd_settings(daemon), "logfile")); },
    .check_files = check_slurmdbd_conf,
    .is_busy = database_is_busy,
    .is_converting = database_is_being_altered,
    .explain_silence = explain_silent_slurmdbd,
};

} // namespace slurmwright
