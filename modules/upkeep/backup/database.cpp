#include "upkeep/backup/database.hpp"

#include "daemons/copies.hpp"
#include "health/watch.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright::recovery {
namespace {

std::string sql_text(const std::string& text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "''") + "'";
}

std::string sql_name(const std::string& name) {
    return "`" + replace_all(name, "`", "``") + "`";
}

// The client also prints the statement that failed, which can hold a password or a user's data.
std::string server_said(const Output& output) {
    const auto lines = words(output.err, "\n");
    const auto error = std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("ERROR "); });
    return error == lines.end() ? output.complaint() : shortened(error->substr(0, error->find(" near '")));
}

class Server {
public:
    Server(System& system, Command client) : system_(&system), client_(std::move(client)) {}

    // Some modes change what a backslash means.
    [[nodiscard]] Output run(const std::string& statements) const {
        auto command = client_;
        command.input = "set sql_mode = '';\n" + statements;
        command.limit = copy_limit;
        return system_->run(command);
    }

    [[nodiscard]] Strings rows(const std::string& statements) const {
        const auto output = run(statements);
        if (!output.ok()) {
            throw Failure(Diagnostic{.summary = "The database server of {hosts} refused a statement.",
                                     .cause = server_said(output),
                                     .remedy = "slurmdbd's user needs all privileges on its database.",
                                     .kind = "command"});
        }
        return words(output.out, "\n");
    }

    [[nodiscard]] Strings tables(const std::string& database) const {
        return rows("select table_name from information_schema.tables where table_type = 'BASE TABLE' and "
                    "table_schema = " +
                    sql_text(database));
    }

private:
    System* system_;
    Command client_;
};

Server as_slurmdbd(System& system, const Fields& settings) {
    return {system, DatabaseLogin(settings).client(system)};
}

// A new server lets root in through its socket, or by /root/.my.cnf. Absent unless that is the server of slurmdbd.
std::optional<Server> as_administrator(System& system, const Fields& settings) {
    const auto& host = lookup(settings, "storagehost");
    const auto address = host.empty() || host == "localhost" ? "::1" : system.address_of(host);
    const bool is_here = address == "::1" || address.starts_with("127.") || short_name(host) == system.hostname() ||
                         (!address.empty() && address == system.address_of(system.hostname()));
    auto client = DatabaseLogin({}).client(system);
    std::erase_if(client.argv, [](const std::string& word) { return word.starts_with("--defaults-file"); });
    const Server server(system, client);
    const auto port = is_here ? server.run("select @@port") : Output{};
    const bool is_same = !settings.contains("storageport") || host.empty() || host == "localhost" ||
                         trim(port.out) == settings.at("storageport");
    return port.ok() && is_same ? std::optional(server) : std::nullopt;
}

std::string sql_account(const std::string& account) {
    const auto at = account.rfind('@');
    return fmt::format("{}@{}", sql_text(account.substr(0, at)), sql_text(account.substr(at + 1)));
}

bool lacks_rights(const Output& output) {
    return contains(output.err, "Access denied") || contains(output.err, "not allowed to connect");
}

// An unknown database is one that the user may make.
bool may_use_database(const Output& use) {
    return use.ok() || contains(use.err, "ERROR 1049");
}

// The way in for a restore. It never changes the password of a user that exists.
Server reach_server(System& system, const Backup& backup, const Fields& settings, bool may_make_user) {
    const auto database = DatabaseLogin(settings).database;
    auto server = as_slurmdbd(system, settings);
    const auto use = server.run("use " + sql_name(database));
    if (may_use_database(use)) {
        return server;
    }
    const auto& account = backup.manifest.database_account;
    std::string remedy = use.status == Output::not_found ? "Install MariaDB's client." : "Start the database server.";
    if (lacks_rights(use)) {
        remedy = fmt::format("On the database server, give {} the password of the backup's slurmdbd.conf, and all "
                             "privileges on {}.",
                             account, database);
        const auto administrator = may_make_user ? as_administrator(system, settings) : std::nullopt;
        if (administrator &&
            (server.run("").ok() ||
             administrator->rows("select 1 from mysql.user where concat(user, '@', host) = " + sql_text(account))
                 .empty())) {
            return *administrator;
        }
    }
    throw Failure(Diagnostic{.summary = "Refused: slurmdbd on {hosts} could not use its database.",
                             .cause = server_said(use),
                             .remedy = remedy,
                             .kind = "refused"});
}

} // namespace

std::string account_for_backup(const Daemon& slurmdbd, const std::string& cluster) {
    const auto settings = slurmdbd_settings(slurmdbd);
    const auto database = DatabaseLogin(settings).database;
    const auto server = as_slurmdbd(slurmdbd.system, settings);
    if (slurmdbd.unit.running() && !slurmdbd.spec.probe->answers(slurmdbd, Seconds(4)).ready &&
        is_converting(slurmdbd)) {
        throw Failure(Diagnostic{.summary = "Refused: slurmdbd on {hosts} is converting the database.",
                                 .remedy = "Run again when it is done.",
                                 .kind = "refused"});
    }
    if (!contains(server.tables(database), lower(cluster) + "_job_table")) {
        throw Failure(
            Diagnostic{.summary = fmt::format("Refused: the database {} of {{hosts}} is not that of cluster {}.",
                                              database, cluster),
                       .cause = "it has no table of that cluster's jobs",
                       .remedy = "Put the host of the cluster's slurmdbd in the play, or set backup_database to false.",
                       .kind = "refused"});
    }
    return server.rows("select current_user()").at(0);
}

void inspect_database(System& system, const Backup& backup, const Fields& settings, bool is_kept, Inspection& found) {
    const auto database = DatabaseLogin(settings).database;
    const auto server = reach_server(system, backup, settings, !is_kept);
    const auto tables = server.tables(database);
    const auto own_jobs = lower(backup.manifest.cluster) + "_job_table";
    found.data = tables.empty() ? "" : "the database " + database;
    for (const auto& table : tables) {
        if (table.ends_with("_job_table") && table != own_jobs) {
            found.other_clusters.push_back("cluster " + table.substr(0, table.rfind("_job_table")));
        }
    }
    if (!contains(tables, own_jobs)) {
        if (is_kept) {
            throw Failure(Diagnostic{.summary = "Refused: {hosts} has no database to keep.",
                                     .cause = fmt::format("{} has no table {}", database, own_jobs),
                                     .remedy = "Leave restore_database at true.",
                                     .kind = "refused"});
        }
        return;
    }
    // Ids wrap around, so only those since the backup count. The tasks of an array get theirs as they start.
    const auto jobs = fmt::format("{}.{}", sql_name(database), sql_name(own_jobs));
    const auto time = backup.manifest.time;
    const auto last = server.rows(
        fmt::format("select max(id_job) from {0} where time_submit >= {1} or time_start >= {1}", jobs, time));
    found.last_job_id = parse_integer(last.at(0)).value_or(0);
    for (const auto& id : server.rows(
             fmt::format("select id_job from {0} where time_submit <= {1} and time_start >= {1}", jobs, time))) {
        found.started_since.push_back(parse_integer(id).value_or(0));
    }
}

void provide_database(System& system, const Backup& backup) {
    const auto settings = backup.slurmdbd_settings();
    const auto database = sql_name(DatabaseLogin(settings).database);
    const auto own = as_slurmdbd(system, settings);
    if (!may_use_database(own.run("use " + database))) {
        std::ignore =
            reach_server(system, backup, settings, true)
                .rows(fmt::format("create user if not exists {0} identified by {1}; grant all on {2}.* to {0}",
                                  sql_account(backup.manifest.database_account),
                                  sql_text(lookup(settings, "storagepass")), database));
    }
    std::ignore = own.rows("create database if not exists " + database);
}

void load_database(System& system, const Backup& backup, const std::string& dump) {
    const auto settings = backup.slurmdbd_settings();
    const DatabaseLogin login(settings);
    const auto server = as_slurmdbd(system, settings);
    // Tables that came after the backup must go too. The database itself keeps its options and a site's routines.
    std::string drops = "set foreign_key_checks = 0;";
    for (const auto& table : server.tables(login.database)) {
        drops += fmt::format("drop table {}.{};", sql_name(login.database), sql_name(table));
    }
    std::ignore = server.rows(drops);
    auto client = login.client(system).argv;
    append(client, {"--database=" + login.database, "--max-allowed-packet=1G"});
    const auto output = system.run({.argv = {"gzip", "-dc"},
                                    .limit = copy_limit,
                                    .private_file = login.option_file,
                                    .input_file = dump,
                                    .piped_to = client});
    if (!output.ok()) {
        throw Failure(Diagnostic{.summary = fmt::format("The database {} of {{hosts}} was not loaded.", login.database),
                                 .cause = server_said(output),
                                 .remedy = "Mend that on the database server, and run the restore again.",
                                 .kind = "command"});
    }
}

} // namespace slurmwright::recovery
