#include "host_keys/folder.hpp"

#include "base/encoding.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

#include <set>

namespace slurmwright {
namespace {

constexpr std::size_t largest_key_file = std::size_t{1} << 20;
const std::string public_suffix = ".pub";
const std::string certificate_suffix = "-cert.pub";

std::set<std::string> key_names_in(System& system, const std::string& folder) {
    std::set<std::string> names;
    for (auto name : system.list(folder)) {
        name.resize(name.size() - (name.ends_with(public_suffix) ? public_suffix.size() : 0));
        // No supported sshd loads a DSA key by default, and the newest ssh-keygen would call one damaged.
        if (name.starts_with("ssh_host_") && name.ends_with("_key") && name != "ssh_host_dsa_key") {
            names.insert(name);
        }
    }
    return names;
}

// Empty unless this is a private key that works without a passphrase.
std::string public_line_of(System& system, const std::string& secret) {
    const std::string file(Command::private_path);
    const auto keygen = [&](Strings argv, const std::string& content) {
        argv.insert(argv.begin(), "ssh-keygen");
        auto output = system.run(
            {.argv = argv, .input = "trial", .environment = {{"SSH_AUTH_SOCK", ""}}, .private_file = content});
        if (output.status == Output::not_found || output.timed_out) {
            throw Failure(Diagnostic{.summary = "ssh-keygen does not run on {hosts}.", .cause = output.complaint()});
        }
        return output;
    };
    const auto derived = keygen({"-y", "-P", "", "-f", file}, secret);
    if (!derived.ok()) {
        return "";
    }
    // That only read the public half that the file embeds. OpenSSH can try the secret half from 8.2 on.
    const auto signature = keygen({"-Y", "sign", "-n", "trial", "-f", file}, secret);
    const auto checked = keygen({"-Y", "check-novalidate", "-n", "trial", "-s", file}, signature.out);
    return checked.ok() || contains(checked.err, "usage:") ? std::string(trim(derived.out)) + "\n" : "";
}

std::string key_text(System& system, const std::string& path) {
    return read_file(system, path, largest_key_file).value_or("");
}

} // namespace

KeyFolder read_key_folder(System& system, const std::string& folder, const std::string& host) {
    KeyFolder found{.place = host + ":" + folder};
    for (const auto& name : key_names_in(system, folder)) {
        const auto path = fmt::format("{}/{}", folder, name);
        const auto secret = read_file(system, path, largest_key_file);
        const auto derived = secret ? public_line_of(system, *secret) : "";
        if (derived.empty()) {
            found.damage.push_back(name + (secret ? " is no usable private key" : " is missing"));
            continue;
        }
        // sshd goes by the private file.
        const auto line = key_text(system, path + public_suffix);
        const bool matches = public_part(line) == public_part(derived);
        if (!matches && !line.empty()) {
            spdlog::warn("{}:{}{} does not belong to its private key, and is ignored.", host, path, public_suffix);
        }
        found.keys[name] = {to_base64(secret.value_or("")), matches ? line : derived,
                            key_text(system, path + certificate_suffix)};
    }
    return found;
}

std::vector<KeyFile> key_files_to_write(System& system, const std::string& folder, const HostKeys& keys) {
    constexpr int too_open = 0137; // Enterprise Linux lets the group ssh_keys read
    std::vector<KeyFile> files;
    const auto want = [&](KeyFile file) {
        if (key_text(system, file.path) != file.content || system.stat(file.path).mode != file.mode) {
            files.push_back(std::move(file));
        }
    };
    for (const auto& [name, key] : keys) {
        const auto path = fmt::format("{}/{}", folder, name);
        const auto old = system.stat(path);
        const bool keeps_mode = old.exists && (old.mode & too_open) == 0;
        want({path, from_base64(key.secret).value_or(""), keeps_mode ? old.mode : 0600});
        want({path + public_suffix, key.public_line, 0644});
        if (!key.certificate.empty()) {
            want({path + certificate_suffix, key.certificate, 0644});
        }
    }
    return files;
}

void write_key_files(System& system, const std::vector<KeyFile>& files) {
    std::vector<StagedFile> staged;
    staged.reserve(files.size());
    for (const auto& file : files) {
        staged.emplace_back(system, file.path, file.content, Access{.mode = file.mode});
    }
    for (auto& file : staged) {
        file.commit();
    }
}

} // namespace slurmwright
