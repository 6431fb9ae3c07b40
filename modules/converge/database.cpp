#include "converge/database.hpp"

#include "host/files.hpp"
#include "host/slurm_client.hpp"
#include "host/state_folder.hpp"
#include "host/systemd.hpp"
#include "plan/transition.hpp"
#include "slurm/accounting.hpp"

#include <sys/stat.h>

namespace slurmwright {
namespace {

// The login goes through a file in memory, so that it is on no command line and no other option file counts.
Output query_database(const Fields& settings, const std::string& query) {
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

std::string conversion_due(const std::string& conf_path) {
    const auto unit = read_unit(slurmdbd);
    const auto installed = Version::find_in(program_version(unit.program));
    if (!installed || (unit.running() && !program_was_replaced(unit.pid))) {
        return "";
    }
    const auto recorded = Version::find_in(lookup(load_host_record().daemons, slurmdbd).version);
    const auto settings = plain_settings(read_file(config_path(conf_path, slurmdbd_conf)).value_or(""));
    const auto answer = query_database(settings, "select version from convert_version_table");
    // A new database has no such table. A login that fails is for slurmdbd's own start to explain.
    const auto stored = parse_integer(trim(answer.out));
    if (answer.status == Output::not_found && !recorded) {
        return "its version cannot be read without a mariadb or mysql client";
    }
    if (recorded && *recorded < *installed && (stored || answer.status == Output::not_found)) {
        return fmt::format("Slurm {} last used it, and {} is installed", recorded->text(), installed->text());
    }
    if (stored && *stored < database_schema(*installed)) {
        return fmt::format("it has schema {}, and Slurm {} uses {}", *stored, installed->text(),
                           database_schema(*installed));
    }
    // Some releases alter tables without a new schema number. From 24.11, slurmdbd can be asked.
    const auto asked = stored && !recorded && *installed >= Version{24, 11} ? run({{unit.program, "-u"}}) : Output{};
    return asked.status == 1 ? "`slurmdbd -u` says so" : "";
}

} // namespace slurmwright
