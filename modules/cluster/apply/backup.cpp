// The steps around the site's backup of the accounting database.
#include "cluster/apply/backup.hpp"

#include "base/coerce.hpp"
#include "cluster/apply/host_work.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/plan/conversion.hpp"
#include "daemons/database.hpp"
#include "health/watch.hpp"

namespace slurmwright {

std::string conversion_due(const Daemon& slurmdbd) {
    auto& system = slurmdbd.system;
    const auto& unit = slurmdbd.unit;
    // One that runs may still be waiting for its database server, and would convert as soon as that answers.
    if (!unit.loaded || (unit.running() && !system.process(unit.pid).program_replaced &&
                         (slurmdbd.spec.probe->answers(slurmdbd, Seconds(4)).ready || is_converting(slurmdbd)))) {
        return "";
    }
    const auto answer = query_database(slurmdbd, "select version from convert_version_table");
    // The server's numbers for an unknown database and an unknown table.
    const bool is_new = answer.ok() ? trim(answer.out).empty()
                                    : contains(answer.err, "ERROR 1049") || contains(answer.err, "ERROR 1146");
    if (is_new) {
        return "";
    }
    const DatabaseVersions versions{
        .installed = Version::find_in(slurmdbd.version()),
        .last_used = Version::find_in(lookup(load_host_record(system).daemons, slurmdbd.spec.id).version),
        .schema = parse_integer(trim(answer.out)),
        .unreadable = answer.status == Output::not_found ? "there is no mariadb or mysql client" : answer.complaint()};
    if (auto reason = conversion_reason(versions); !reason.empty()) {
        return reason;
    }
    // Some releases alter tables without a new schema number. From 24.11, slurmdbd can be asked.
    if (versions.last_used || versions.installed < Version{24, 11}) {
        return "";
    }
    const auto asked =
        system.run({.argv = {unit.program, "-u"}, .environment = {{"SLURM_CONF", slurmdbd.conf_path()}}});
    return asked.status == 1 ? "`slurmdbd -u` says so" : "";
}

void HostWork::start_paused_unit() {
    if (!record_.paused_unit.empty()) {
        system_.systemctl({"start", "--", record_.paused_unit});
        record_.paused_unit.clear();
        save_host_record(system_, record_);
    }
}

void HostWork::apply(const CheckConversion& /*step*/) {
    start_paused_unit(); // a run was killed during its backup
    auto& outcome = result_.outcome;
    outcome.conversion_due = conversion_due(daemon(DaemonId::slurmdbd));
    if (outcome.conversion_due.empty()) {
        outcome.withdraw = order_.unless_due;
    }
}

void HostWork::apply(const BackUp& /*step*/) {
    const auto variable = [&](std::string_view name) {
        return std::string(trim(as_text(member(context_.variables, name)).value_or("")));
    };
    if (variable("slurm_accounting_storage_backup_cmd").empty()) {
        return;
    }
    result_.outcome.changed = true;
    apply(Stop{DaemonId::slurmdbd});
    record_.paused_unit = variable("slurm_accounting_storage_service");
    if (!record_.paused_unit.empty()) {
        save_host_record(system_, record_);
        system_.systemctl({"stop", "--", record_.paused_unit});
    }
    result_.backs_up = true;
}

void HostWork::apply(const EndBackup& /*step*/) {
    start_paused_unit();
    if (const auto& backup = context_.backup; backup.ran && backup.status != 0) {
        throw Failure(Diagnostic{
            .summary = fmt::format("The backup command failed on {}, so the database was not converted.", backup.host),
            .cause = shortened(join(words(backup.said), " ")),
            .remedy = "Mend the command, or what it needs. slurmdbd is started only after a backup.",
            .now = "slurmdbd is stopped.",
            .kind = "command"});
    }
}

} // namespace slurmwright
