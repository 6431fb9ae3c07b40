#include "daemons/database.hpp"

#include "slurm/accounting.hpp"
#include "system/files.hpp"

namespace slurmwright {

Fields slurmdbd_settings(const Daemon& slurmdbd) {
    return plain_settings(read_file(slurmdbd.system, slurmdbd.own_file()).value_or(""));
}

DatabaseLogin::DatabaseLogin(const Fields& slurmdbd_settings)
    : database(slurmdbd_settings.contains("storageloc") ? slurmdbd_settings.at("storageloc") : "slurm_acct_db") {
    for (const auto& [key, option] : Fields{
             {"storagehost", "host"}, {"storageport", "port"}, {"storageuser", "user"}, {"storagepass", "password"}}) {
        if (slurmdbd_settings.contains(key)) {
            option_file += fmt::format("{}=\"{}\"\n", option,
                                       replace_all(replace_all(slurmdbd_settings.at(key), "\\", "\\\\"), "\"", "\\\""));
        }
    }
}

Command DatabaseLogin::client(System& system) const {
    return {.argv = {system.find_program("mariadb").empty() ? "mysql" : "mariadb",
                     fmt::format("--defaults-file={}", Command::private_path), "--connect-timeout=5", "--batch",
                     "--skip-column-names"},
            .private_file = option_file};
}

Output query_database(System& system, const DatabaseLogin& login, const std::string& query) {
    auto command = login.client(system);
    command.argv.push_back("--database=" + login.database);
    command.input = query;
    return system.run(command);
}

Output query_database(const Daemon& slurmdbd, const std::string& query) {
    return query_database(slurmdbd.system, DatabaseLogin(slurmdbd_settings(slurmdbd)), query);
}

} // namespace slurmwright
