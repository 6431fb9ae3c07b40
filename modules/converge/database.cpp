#include "converge/database.hpp"

#include "converge/daemon.hpp"
#include "daemons/slurm_client.hpp"
#include "host/state_folder.hpp"
#include "host/this_host.hpp"
#include "plan/conversion.hpp"
#include "plan/transition.hpp"
#include "slurm/accounting.hpp"

#include <sys/stat.h>

namespace slurmwright {
namespace {

// The login goes through a file in memory, so that it is on no command line and no other option file counts.
Output query_database(const std::string& conf_path, const std::string& query) {
    const auto settings = plain_settings(read_file(config_path(conf_path, slurmdbd_conf)).value_or(""));
    std::string login = "[client]\n";
    for (const auto& [key, option] : Fields{
             {"storagehost", "host"}, {"storageport", "port"}, {"storageuser", "user"}, {"storagepass", "password"}}) {
        if (settings.contains(key)) {
            login += fmt::format("{}=\"{}\"\n", option,
                                 replace_all(replace_all(settings.at(key), "\\", "\\\\"), "\"", "\\\""));
        }
    }
    const auto file = Descriptor::in_memory(login);
    ::fchmod(file.number(), 0600); // the client ignores a file that others could write
    const auto database = settings.contains("storageloc") ? settings.at("storageloc") : "slurm_acct_db";
    return run({.argv = {find_program("mariadb").empty() ? "mysql" : "mariadb", "--defaults-file=" + file.path(),
                         "--connect-timeout=5", "--batch", "--skip-column-names", "--database=" + database},
                .input = query});
}

} // namespace

bool database_is_being_altered(const std::string& conf_path) {
    const auto statements =
        query_database(conf_path, "select count(*) from information_schema.processlist where db = database() and "
                                  "info rlike '^(alter|update|insert) '");
    return parse_integer(trim(statements.out)).value_or(0) > 0;
}

std::string conversion_due(const std::string& conf_path) {
    const auto unit = read_unit(slurmdbd);
    const Expectation expected{.conf_path = conf_path};
    // One that runs may still be waiting for its database server, and would convert as soon as that answers.
    if (!unit.loaded || (unit.running() && !program_was_replaced(unit.pid) &&
                         (probe_answers(unit, expected, Seconds(4)).ready || is_converting(unit, expected)))) {
        return "";
    }
    const auto answer = query_database(conf_path, "select version from convert_version_table");
    // The server's numbers for an unknown database and an unknown table.
    const bool is_new = answer.ok() ? trim(answer.out).empty()
                                    : contains(answer.err, "ERROR 1049") || contains(answer.err, "ERROR 1146");
    if (is_new) {
        return "";
    }
    const DatabaseVersions versions{
        .installed = Version::find_in(program_version(this_host(), unit.program)),
        .last_used = Version::find_in(lookup(load_host_record().daemons, slurmdbd).version),
        .schema = parse_integer(trim(answer.out)),
        .unreadable = answer.status == Output::not_found ? "there is no mariadb or mysql client" : answer.complaint()};
    if (auto reason = conversion_reason(versions); !reason.empty()) {
        return reason;
    }
    // Some releases alter tables without a new schema number. From 24.11, slurmdbd can be asked.
    const bool can_ask = !versions.last_used && versions.installed >= Version{24, 11};
    const auto asked =
        can_ask ? run({.argv = {unit.program, "-u"}, .environment = {{"SLURM_CONF", conf_path}}}) : Output{};
    return asked.status == 1 ? "`slurmdbd -u` says so" : "";
}

} // namespace slurmwright
