#include "converge/sshd.hpp"

#include "host/this_host.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

namespace slurmwright {
namespace {

struct SshdSettings {
    Output asked;
    Strings key_paths = {};
    std::string address = {};
    std::string port = {};
};

SshdSettings read_sshd_settings() {
    SshdSettings settings{run({{"sshd", "-T", "-C", "user=root,host=localhost,addr=127.0.0.1"}})};
    for (const auto& line : words(settings.asked.out, "\n")) {
        const auto value = std::string(text_after(line, " ", "\n"));
        if (line.starts_with("hostkey ")) {
            settings.key_paths.push_back(value);
        } else if (line.starts_with("listenaddress ") && (settings.port.empty() || value.starts_with("0.0.0.0:"))) {
            const auto endpoint = words(value).at(0);
            const auto address = words(endpoint.substr(0, endpoint.rfind(':')), "[]").at(0);
            settings.address = address == "0.0.0.0" ? "127.0.0.1" : address == "::" ? "::1" : address;
            settings.port = endpoint.substr(endpoint.rfind(':') + 1);
        }
    }
    return settings;
}

// The public keys that a client is shown. None if sshd does not answer.
Strings presented_keys(const SshdSettings& settings) {
    Strings keys;
    const auto scan =
        run({{"ssh-keyscan", "-T", "10", "-t", "rsa,ecdsa,ed25519", "-p", settings.port, settings.address}});
    for (const auto& line : words(scan.out, "\n")) {
        if (!line.starts_with('#')) {
            keys.push_back(public_part(text_after(line, " ", "\n")));
        }
    }
    return keys;
}

// Whether sshd shows a key that none of its files holds, in place of one that is kept.
bool shows_other_keys(const Strings& presented, const SshdSettings& settings, const std::string& folder,
                      const HostKeys& keys) {
    Strings loaded;
    Strings kept_types;
    for (const auto& path : settings.key_paths) {
        const auto name = std::filesystem::path(path).filename().string();
        if (keys.contains(name) && words(path, "/") == words(fmt::format("{}/{}", folder, name), "/")) {
            loaded.push_back(public_part(keys.at(name).public_line));
            kept_types.push_back(words(loaded.back()).at(0));
        } else if (path_state(path, false).exists) {
            loaded.push_back(public_part(read_file(path + ".pub").value_or("")));
        }
    }
    return std::ranges::any_of(presented, [&](const std::string& key) {
        return contains(kept_types, key.substr(0, key.find(' '))) && !contains(loaded, key);
    });
}

void warn_of_keys_elsewhere(const SshdSettings& settings, const std::string& folder, const HostKeys& keys) {
    for (const std::filesystem::path path : settings.key_paths) {
        const bool kept =
            keys.contains(path.filename()) && words(path.parent_path().string(), "/") == words(folder, "/");
        if (!kept && path_state(path, false).exists) {
            spdlog::warn("sshd also uses {}, which is not kept and will change with the image.", path.string());
        }
    }
}

// Empty where none runs, or where a socket unit starts one for each connection.
std::string running_sshd_unit() {
    for (const auto* name : {"sshd", "ssh"}) {
        if (has_systemd() && read_unit(name).running()) {
            return name;
        }
    }
    return "";
}

void put_key_files_back(const std::vector<KeyFile>& earlier) {
    for (const auto& file : earlier) {
        if (file.mode == 0) {
            remove_file(file.path);
        } else {
            write_file(file.path, file.content, "", file.mode);
        }
    }
}

void restart_sshd(const std::string& unit, const SshdSettings& settings, bool answered, const std::string& folder,
                  const HostKeys& keys) {
    // A reload would end an sshd that got its socket from systemd.
    run({{"systemctl", "reset-failed", unit}});
    systemctl({"restart", unit});
    // Few looks: sshd penalises an address that keeps connecting without logging in.
    for (const Stopwatch clock{this_host()}; answered; clock.pause(Seconds(2))) {
        const auto presented = presented_keys(settings);
        if (!presented.empty() && !shows_other_keys(presented, settings, folder, keys)) {
            return;
        }
        if (!presented.empty() || clock.past(Seconds(30))) {
            throw Failure(Diagnostic{
                .summary = fmt::format("sshd on {{hosts}} {} after its restart.",
                                       presented.empty() ? "does not answer" : "still presents other keys"),
                .remedy = fmt::format("See `journalctl -u {}`, and whether its unit names other keys.", unit)});
        }
    }
}

} // namespace

bool present_host_keys(const std::string& folder, const HostKeys& keys, const std::vector<KeyFile>& files,
                       bool check_only) {
    const auto unit = running_sshd_unit();
    std::vector<KeyFile> earlier;
    bool new_secret = false;
    for (const auto& file : files) {
        earlier.push_back({file.path, read_file(file.path).value_or(""), path_state(file.path, false).mode});
        const bool is_loaded = !file.path.ends_with(".pub") || file.path.ends_with("-cert.pub");
        new_secret = new_secret || (is_loaded && earlier.back().content != file.content);
    }
    if (!check_only) {
        write_key_files(files);
    }
    const auto settings = read_sshd_settings();
    if (!settings.asked.ok()) {
        if (unit.empty() || (check_only && new_secret)) {
            return !unit.empty();
        }
        put_key_files_back(check_only ? std::vector<KeyFile>{} : earlier);
        throw Failure(Diagnostic{.summary = "Refused: sshd on {hosts} would not start again.",
                                 .cause = settings.asked.complaint(),
                                 .remedy = "Mend what `sshd -t` complains of.",
                                 .now = "Its keys are as they were, and it still runs.",
                                 .kind = "refused"});
    }
    warn_of_keys_elsewhere(settings, folder, keys);
    // What it presents decides too, since an earlier run may have ended between the files and the restart.
    const auto presented = presented_keys(settings);
    const bool stale = shows_other_keys(presented, settings, folder, keys);
    if (unit.empty() && stale && !check_only) {
        throw Failure(Diagnostic{.summary = "sshd on {hosts} presents other keys, and no unit ssh or sshd runs it.",
                                 .remedy = "Restart it.",
                                 .now = "The files hold the stored keys."});
    }
    if (unit.empty() || (!stale && !new_secret)) {
        return false;
    }
    if (presented.empty()) {
        spdlog::warn("sshd does not answer this host at {} port {}, so what it presents was not checked.",
                     settings.address, settings.port);
    }
    if (!check_only) {
        restart_sshd(unit, settings, !presented.empty(), folder, keys);
    }
    return true;
}

} // namespace slurmwright
