#include "daemons/database.hpp"

#include "slurm/accounting.hpp"
#include "system/files.hpp"

namespace slurmwright {

Fields slurmdbd_settings(const Daemon& slurmdbd) {
    return plain_settings(read_file(slurmdbd.system, slurmdbd.own_file()).value_or(""));
}

// The login goes through a private file, so that it is on no command line and no other option file counts.
Output query_database(const Daemon& slurmdbd, const std::string& query) {
    const auto settings = slurmdbd_settings(slurmdbd);
    std::string login = "[client]\n";
    for (const auto& [key, option] : Fields{
             {"storagehost", "host"}, {"storageport", "port"}, {"storageuser", "user"}, {"storagepass", "password"}}) {
        if (settings.contains(key)) {
            login += fmt::format("{}=\"{}\"\n", option,
                                 replace_all(replace_all(settings.at(key), "\\", "\\\\"), "\"", "\\\""));
        }
    }
    const auto database = settings.contains("storageloc") ? settings.at("storageloc") : "slurm_acct_db";
    return slurmdbd.system.run(
        {.argv = {slurmdbd.system.find_program("mariadb").empty() ? "mysql" : "mariadb",
                  fmt::format("--defaults-file={}", Command::private_path), "--connect-timeout=5", "--batch",
                  "--skip-column-names", "--database=" + database},
         .input = query,
         .private_file = login});
}

} // namespace slurmwright
