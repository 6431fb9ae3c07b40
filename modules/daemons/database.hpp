#pragma once

#include "daemons/probe.hpp"

namespace slurmwright {

// The settings of slurmdbd.conf, by lower-cased key.
Fields slurmdbd_settings(const Daemon& slurmdbd);

// How slurmdbd reaches its database.
struct DatabaseLogin {
    explicit DatabaseLogin(const Fields& slurmdbd_settings);

    // The server's client, with this login and no database chosen. It prints rows with tabs between the columns.
    [[nodiscard]] Command client(System& system) const;

    std::string database;
    // Goes into a private file, so that the password is on no command line and no other option file counts.
    std::string option_file = "[client]\n";
};

// Asks the database server itself, with slurmdbd's login.
Output query_database(System& system, const DatabaseLogin& login, const std::string& query);
Output query_database(const Daemon& slurmdbd, const std::string& query);

} // namespace slurmwright
