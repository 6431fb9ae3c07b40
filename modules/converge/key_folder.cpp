#include "converge/key_folder.hpp"

#include "base/encoding.hpp"
#include "host/this_host.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

namespace slurmwright {
namespace {

constexpr std::size_t largest_key_file = std::size_t{1} << 20;
constexpr int key_store_format = 1;
const std::string public_suffix = ".pub";
const std::string certificate_suffix = "-cert.pub";

std::set<std::string> key_names_in(const std::string& folder) {
    std::set<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        auto name = entry.path().filename().string();
        name.resize(name.size() - (name.ends_with(public_suffix) ? public_suffix.size() : 0));
        // No supported sshd loads a DSA key by default, and the newest ssh-keygen would call one damaged.
        if (name.starts_with("ssh_host_") && name.ends_with("_key") && name != "ssh_host_dsa_key") {
            names.insert(name);
        }
    }
    if (error && error != std::errc::no_such_file_or_directory) {
        errno = error.value();
        fail_with_errno("read the folder", folder);
    }
    return names;
}

// Empty unless this is a private key that works without a passphrase.
std::string public_line_of(const std::string& secret) {
    const auto file = Descriptor::in_memory(secret);
    ::fchmod(file.number(), 0600);
    const auto derived = run({{"ssh-keygen", "-y", "-P", "", "-f", file.path()}});
    if (derived.status == Output::not_found || derived.timed_out) {
        throw Failure(Diagnostic{.summary = "ssh-keygen does not run on {hosts}.", .cause = derived.complaint()});
    }
    if (!derived.ok()) {
        return "";
    }
    // That only read the public half that the file embeds. OpenSSH can try the secret half from 8.2 on.
    const auto signature = run({.argv = {"ssh-keygen", "-Y", "sign", "-n", "trial", "-f", file.path()},
                                .input = "trial",
                                .environment = {{"SSH_AUTH_SOCK", ""}}});
    const auto signed_file = Descriptor::in_memory(signature.out);
    const auto checked = run(
        {.argv = {"ssh-keygen", "-Y", "check-novalidate", "-n", "trial", "-s", signed_file.path()}, .input = "trial"});
    return checked.ok() || contains(checked.err, "usage:") ? std::string(trim(derived.out)) + "\n" : "";
}

std::string key_text(const std::string& path) {
    return read_file(path, largest_key_file).value_or("");
}

// Hosts that share one identity all arrive at once, and one of them founds it.
Descriptor lock_key_store(const std::string& folder) {
    make_folder(folder, "", 0700);
    Descriptor lock(::open((folder + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    for (const Stopwatch clock{this_host()}; ::flock(lock.number(), LOCK_EX | LOCK_NB) != 0; clock.pause()) {
        if (errno != EWOULDBLOCK || clock.past(Seconds(120))) {
            fail_with_errno("lock", folder + "/.lock");
        }
    }
    return lock;
}

bool has_store_mark(const std::string& path) {
    const auto text = read_file(path, largest_key_file);
    const auto mark = Json::parse(text.value_or(""), nullptr, false);
    if (mark.is_object() && mark.value("format", 0) > key_store_format) {
        throw Failure(Diagnostic{.summary = fmt::format("Refused: a later Slurmwright wrote {} on {{hosts}}.", path),
                                 .remedy = "Use that release.",
                                 .kind = "refused"});
    }
    return text.has_value();
}

} // namespace

KeyFolder read_key_folder(const std::string& folder, const std::string& host) {
    KeyFolder found{.place = host + ":" + folder};
    for (const auto& name : key_names_in(folder)) {
        const auto path = fmt::format("{}/{}", folder, name);
        const auto secret = read_file(path, largest_key_file);
        const auto derived = secret ? public_line_of(*secret) : "";
        if (derived.empty()) {
            found.damage.push_back(name + (secret ? " is no usable private key" : " is missing"));
            continue;
        }
        // sshd goes by the private file.
        const auto line = key_text(path + public_suffix);
        const bool matches = public_part(line) == public_part(derived);
        if (!matches && !line.empty()) {
            spdlog::warn("{}:{}{} does not belong to its private key, and is ignored.", host, path, public_suffix);
        }
        found.keys[name] = {to_base64(secret.value_or("")), matches ? line : derived,
                            key_text(path + certificate_suffix)};
    }
    return found;
}

std::vector<KeyFile> key_files_to_write(const std::string& folder, const HostKeys& keys) {
    constexpr int too_open = 0137; // Enterprise Linux lets the group ssh_keys read
    std::vector<KeyFile> files;
    const auto want = [&](KeyFile file) {
        if (key_text(file.path) != file.content || path_state(file.path, false).mode != file.mode) {
            files.push_back(std::move(file));
        }
    };
    for (const auto& [name, key] : keys) {
        const auto path = fmt::format("{}/{}", folder, name);
        const auto old = path_state(path, false);
        const bool keeps_mode = old.exists && (old.mode & too_open) == 0;
        want({path, from_base64(key.secret).value_or(""), keeps_mode ? old.mode : 0600});
        want({path + public_suffix, key.public_line, 0644});
        if (!key.certificate.empty()) {
            want({path + certificate_suffix, key.certificate, 0644});
        }
    }
    return files;
}

void write_key_files(const std::vector<KeyFile>& files) {
    std::vector<StagedFile> staged;
    staged.reserve(files.size());
    for (const auto& file : files) {
        staged.emplace_back(this_host(), file.path, file.content, Access{.mode = file.mode});
    }
    for (auto& file : staged) {
        file.commit();
    }
}

KeptIdentity keep_identity(const std::string& folder, const std::string& server, const std::vector<KeyOffer>& offers,
                           bool shared, bool check_only) {
    const auto lock = shared && !check_only ? lock_key_store(folder) : Descriptor();
    const auto mark = folder + "/.slurmwright";
    const auto own = folder + "/" + offers.at(0).name;
    // The keys first: they are written after the mark, so keys that are ours are never seen without it.
    const KeyStore store{read_key_folder(folder, server), has_store_mark(mark), read_key_folder(own, server)};
    KeptIdentity kept{choose_identity(store, offers, shared), shared ? folder : own};
    if (check_only || kept.identity.to_save.empty()) {
        return kept;
    }
    make_folder(folder, "", 0700);
    make_folder(kept.folder, "", 0700);
    if (shared) {
        write_file(mark, json_text({{"format", key_store_format}}) + "\n", "", 0600);
    }
    write_key_files(key_files_to_write(kept.folder, kept.identity.to_save));
    return kept;
}

} // namespace slurmwright
