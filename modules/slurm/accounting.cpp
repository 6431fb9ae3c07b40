#include "slurm/accounting.hpp"

#include "slurm/entry.hpp"
#include "slurm/parameter.hpp"

#include <array>

namespace slurmwright {
namespace {

const std::string kept_note = "# Kept as slurmdbd had them: ";

std::string read_password(const Entry& entry, const DatabaseHost& host) {
    const std::string key = "slurmdbd_mysql_password";
    if (!entry.has(key) && host.has_run && !host.old_text.empty()) {
        return lookup(plain_settings(host.old_text), "storagepass");
    }
    // A password read from a file often ends in a line break that is no part of it.
    auto password = as_text(entry[key]).value_or("");
    password.erase(password.find_last_not_of("\r\n") + 1);
    if (!entry.has(key)) {
        entry.error(key, "is required on a database host.");
    } else if (entry[key].is_boolean() || entry[key].is_number_float()) {
        entry.error(key, "YAML has not read it as text, so its spelling is lost.", "Put it in quotes.");
    } else if (!spell_value(password)) {
        entry.error(key, "slurmdbd.conf cannot hold this value.",
                    "Choose a password of one line, without double quotes.");
    }
    return password;
}

// slurmdbd starts only if DbdHost is its host's name.
std::string dbd_host(const std::string& declared, const DatabaseHost& host) {
    const bool works = host.has_run && lookup(plain_settings(host.old_text), "dbdhost") == declared;
    return declared == host.name && !works ? host.hostname : declared;
}

// Returns the keys that it kept. Our own file lists them, since it no longer shows that it was the site's.
Strings keep_old_values(Settings& settings, const DatabaseHost& host) {
    const bool is_foreign = host.has_run && !host.old_text.empty() && !host.old_text.starts_with(managed_header);
    const auto listed = words(text_after(host.old_text, kept_note, "\n"), ", ");
    const auto old = plain_settings(host.old_text);
    Strings kept;
    for (auto& setting : settings) {
        const auto& value = lookup(old, lower(setting.key));
        if (setting.our_default && (is_foreign || contains(listed, setting.key)) && setting.value != value) {
            setting = {setting.key, value, "", value.empty()};
            kept.push_back(setting.key);
        }
    }
    return kept;
}

} // namespace

bool is_slurmdbd_key(std::string_view key) {
    static const auto keys = words(lower(
        "AllResourcesAbsolute AllowNoDefAcct AuthAltParameters AuthAltTypes AuthInfo AuthType CommitDelay "
        "CommunicationParameters DebugFlags DebugLevel DebugLevelSyslog DefaultQOS DisableArchiveCommands "
        "DisableCoordDBD DisableRollups HashPlugin JobPurge LogFile LogTimeFormat MaxPurgeLimit MaxQueryTimeRange "
        "MessageTimeout Parameters PidFile PluginDir PrivateData SlurmUser StepPurge TCPTimeout TLSParameters TLSType "
        "TrackSlurmctldDown TrackWCKey"));
    const auto word = lower(key);
    return contains(keys, word) || std::ranges::any_of(std::array{"archive", "dbd", "purge", "storage"},
                                                       [&](const char* family) { return word.starts_with(family); });
}

std::string render_slurmdbd_conf(const Json& options, const std::string& prefix, const DatabaseHost& host,
                                 Findings& findings) {
    const Entry entry(options, prefix, findings);
    const auto defaulted = entry.list("defaulted");
    const auto is_default = [&](const std::string& variable) { return contains(defaulted, variable); };
    Settings settings;
    const auto set = [&](const std::string& key, const std::string& value, bool ours) {
        settings.set({key, value, "", value.empty(), ours});
    };
    const auto set_from = [&](const std::string& key, const std::string& variable) {
        set(key, entry.name(variable), is_default(variable));
    };
    set("AuthType", lower(host.auth_type),
        same_word(host.auth_type, "auth/munge") &&
            !lookup(plain_settings(host.old_text), "authtype").ends_with("/slurm"));
    set("AuthAltTypes", host.jwt_key.empty() ? "" : "auth/jwt", false);
    set("AuthAltParameters", host.jwt_key.empty() ? "" : "jwt_key=" + host.jwt_key, false);
    const auto declared_host = entry.name("slurmdbd_host");
    set("DbdHost", dbd_host(declared_host, host), is_default("slurmdbd_host"));
    set("DbdAddr", declared_host, true);
    const auto port = as_integer(entry["slurmdbd_port"]);
    if (!port || *port < 1 || *port > 65535) {
        entry.error("slurmdbd_port", fmt::format("must be a port number, not {}.", describe(entry["slurmdbd_port"])));
    }
    set("DbdPort", std::to_string(port.value_or(0)),
        is_default("slurmdbd_port") && is_default("slurm_accounting_storage_port"));
    set("SlurmUser", "slurm", true);
    set("DebugLevel", "4", true);
    set(slurmdbd_journal_key, "info", contains(lower(host.old_text), lower(slurmdbd_journal_key)));
    set("PidFile", "/var/run/slurmdbd.pid", true);
    set("StorageType", "accounting_storage/mysql", false);
    set_from("StorageHost", "slurmdbd_mysql_host");
    set_from("StorageUser", "slurmdbd_mysql_username");
    set("StoragePass", read_password(entry, host), false);
    set_from("StorageLoc", "slurmdbd_mysql_database");
    read_settings(entry["slurmdbd_config"], entry.subject("slurmdbd_config"), Scope::cgroup, settings, findings);
    for (const auto& setting : settings) {
        if (!setting.omitted && !is_slurmdbd_key(setting.key) && find_parameter(Scope::slurm, setting.key) != nullptr) {
            findings.error(setting.subject, fmt::format("slurmdbd.conf has no parameter {}.", setting.key),
                           fmt::format("It belongs in slurm.conf: move it to {}config.", prefix));
        }
    }

    std::string text = managed_header;
    if (const auto kept = keep_old_values(settings, host); !kept.empty()) {
        text += kept_note + join(kept, ", ") + "\n";
        findings.warn(
            fmt::format("slurmdbd.conf keeps its own {}. Set a value in {}slurmdbd_config to change it, or to "
                        "settle on it.",
                        prose_list(kept, 30), prefix));
    }
    for (const auto& pair : settings.pairs()) {
        text += spell_line({pair}) + "\n";
    }
    return text;
}

std::map<std::string, std::string> plain_settings(const std::string& text) {
    std::map<std::string, std::string> settings;
    for (const auto& line : parse_text("", text).lines) {
        for (const auto& [key, value] : line.pairs) {
            settings[lower(key)] = value;
        }
    }
    return settings;
}

} // namespace slurmwright
