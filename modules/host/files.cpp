#include "host/files.hpp"

#include "base/diagnostic.hpp"
#include "base/encoding.hpp"
#include "host/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace slurmwright {
namespace {

namespace fs = std::filesystem;
using Stat = struct stat;

constexpr int permission_bits = 07777;
constexpr const char* selinux_label = "security.selinux";

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
std::pair<uid_t, gid_t> ids_of(const std::string& owner) {
    const auto parts = split(owner, ':');
    const std::string user(parts[0]);
    const auto number = parse_integer(user);
    const auto* account = number ? ::getpwuid(static_cast<uid_t>(*number)) : ::getpwnam(user.c_str());
    if (account == nullptr) {
        throw Failure(Diagnostic{.summary = fmt::format("The user {} does not exist on {{hosts}}.", user),
                                 .remedy = "Create it, with the same uid on every host.",
                                 .kind = "unknown_user"});
    }
    const std::pair own{account->pw_uid, account->pw_gid};
    const auto* group = parts.size() > 1 && !parts[1].empty() ? ::getgrnam(std::string(parts[1]).c_str()) : nullptr;
    if (group == nullptr && parts.size() > 1 && !parts[1].empty()) {
        throw Failure(Diagnostic{.summary = fmt::format("The group {} does not exist on {{hosts}}.", parts[1]),
                                 .kind = "unknown_user"});
    }
    return {own.first, group != nullptr ? group->gr_gid : own.second};
}

std::string owner_of(const Stat& status) {
    const auto* account = ::getpwuid(status.st_uid);
    const auto user = account != nullptr ? std::string(account->pw_name) : std::to_string(status.st_uid);
    const auto* group = ::getgrgid(status.st_gid);
    return user + ":" + (group != nullptr ? std::string(group->gr_name) : std::to_string(status.st_gid));
}
// NOLINTEND(concurrency-mt-unsafe)

// Never blocks on a FIFO.
Descriptor open_to_read(const std::string& path, int flags = 0) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags));
}

bool set_owner_and_mode(const Descriptor& file, std::pair<uid_t, gid_t> ids, int mode) {
    return ::fchown(file.number(), ids.first, ids.second) == 0 &&
           ::fchmod(file.number(), static_cast<mode_t>(mode)) == 0;
}

void relabel(const std::string& path) {
    if (::access("/sys/fs/selinux/enforce", F_OK) == 0) {
        run({{"restorecon", path}});
    }
}

} // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t most) {
    const auto file = open_to_read(path);
    if (!file.is_open() && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENAMETOOLONG) {
        fail_with_errno("read", path);
    }
    Stat status{};
    if (::fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    if (static_cast<std::size_t>(status.st_size) > most) {
        errno = EFBIG;
        fail_with_errno("read", path);
    }
    return file.read(most);
}

std::string read_tail(const std::string& path, std::size_t offset, std::size_t most) {
    const auto file = open_to_read(path);
    const auto size = file_size(path);
    // A file that has shrunk was rotated.
    file.seek(std::max(offset <= size ? offset : 0, size - std::min(size, most)));
    return size > 0 ? file.read(most) : "";
}

std::size_t file_size(const std::string& path) {
    Stat status{};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? static_cast<std::size_t>(status.st_size) : 0;
}

double modified_at(const std::string& path) {
    Stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        return 0;
    }
    return static_cast<double>(status.st_mtim.tv_sec) + static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
}

PathState path_state(const std::string& path, bool with_digest) {
    Stat own{};
    Stat status{};
    if (::lstat(path.c_str(), &own) != 0 || ::stat(path.c_str(), &status) != 0) {
        return {};
    }
    const bool readable = with_digest && S_ISREG(status.st_mode) && file_size(path) <= largest_config &&
                          ::access(path.c_str(), R_OK) == 0;
    return {.exists = true,
            .link = S_ISLNK(own.st_mode) && !S_ISDIR(status.st_mode),
            .owner = owner_of(status),
            .mode = static_cast<int>(status.st_mode) & permission_bits,
            .digest = readable ? digest(read_file(path).value_or("")) : ""};
}

StagedFile::StagedFile(std::string path, std::string_view content, const std::string& owner, int mode)
    : path_(std::move(path)) {
    const fs::path target(path_);
    make_folder(target.parent_path(), "", 0755);
    // One name for each file, so that what a killed run left is replaced and never piles up.
    temporary_ = target.parent_path() / ("." + target.filename().string() + ".slurmwright");
    try {
        fill(content, owner, mode);
    } catch (const Failure&) {
        ::unlink(temporary_.c_str());
        throw;
    }
}

void StagedFile::fill(std::string_view content, const std::string& owner, int mode) {
    Stat old{};
    is_new_ = ::lstat(path_.c_str(), &old) != 0 || !S_ISREG(old.st_mode);
    const auto old_ids = is_new_ ? std::pair{::geteuid(), ::getegid()} : std::pair{old.st_uid, old.st_gid};
    const auto ids = owner.empty() ? old_ids : ids_of(owner);
    const auto old_mode = is_new_ ? 0644 : static_cast<int>(old.st_mode) & permission_bits;
    ::unlink(temporary_.c_str());
    const Descriptor file(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file.is_open() || !file.write(content) || !set_owner_and_mode(file, ids, mode != 0 ? mode : old_mode) ||
        ::fsync(file.number()) != 0) {
        fail_with_errno("write", path_);
    }
    std::array<char, 256> label{};
    if (const auto size = ::lgetxattr(path_.c_str(), selinux_label, label.data(), label.size()); size > 0 && !is_new_) {
        ::fsetxattr(file.number(), selinux_label, label.data(), static_cast<std::size_t>(size), 0);
    }
}

StagedFile::~StagedFile() {
    if (!temporary_.empty()) {
        ::unlink(temporary_.c_str());
    }
}

void StagedFile::commit() {
    if (::rename(temporary_.c_str(), path_.c_str()) != 0) {
        fail_with_errno("replace", path_);
    }
    temporary_.clear();
    ::fsync(open_to_read(fs::path(path_).parent_path()).number());
    if (is_new_) {
        relabel(path_);
    }
    spdlog::info("wrote {}", path_);
}

void write_file(const std::string& path, std::string_view content, const std::string& owner, int mode) {
    std::error_code missing;
    const bool same = !content.empty() && fs::file_size(path, missing) == content.size() &&
                      open_to_read(path).read(content.size()) == content;
    if (owner.empty() || mode == 0 || !same) {
        StagedFile(path, content, owner, mode).commit();
    } else if (const auto old = open_to_read(path, O_NOFOLLOW); !old.is_open()) { // a link to such a file
        const auto modified = fs::last_write_time(path);
        StagedFile(path, content, owner, mode).commit();
        fs::last_write_time(path, modified);
    } else if (!set_owner_and_mode(old, ids_of(owner), mode)) {
        fail_with_errno("change the owner of", path);
    }
}

void remove_file(const std::string& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
        fail_with_errno("remove", path);
    }
}

void set_aside(const std::string& path) {
    if (::rename(path.c_str(), (path + ".unused").c_str()) != 0 && errno != ENOENT) {
        fail_with_errno("rename", path);
    }
}

void make_folder(const std::string& path, const std::string& owner, int mode) {
    const auto ids = owner.empty() ? std::pair<uid_t, gid_t>{} : ids_of(owner);
    fs::path partial;
    for (const auto& part : fs::path(path)) {
        partial /= part;
        if (::access(partial.c_str(), F_OK) == 0) {
            continue;
        }
        if (::mkdir(partial.c_str(), 0700) != 0 && errno != EEXIST) {
            fail_with_errno("make the folder", partial.string());
        }
        set_mode(partial, words(partial.string(), "/") == words(path, "/") ? mode : 0755);
        relabel(partial);
    }
    if (!owner.empty() && ::chown(path.c_str(), ids.first, ids.second) != 0) {
        fail_with_errno("change the owner of", path);
    }
}

void set_mode(const std::string& path, int mode) {
    if (::chmod(path.c_str(), static_cast<mode_t>(mode)) != 0) {
        fail_with_errno("change the mode of", path);
    }
}

void copy_tree(const std::string& from, const std::string& to, const std::string& owner) {
    constexpr std::size_t largest_state_file = std::size_t{4} << 30;
    make_folder(to, owner, 0755);
    for (auto entry = fs::recursive_directory_iterator(from); entry != fs::end(entry); ++entry) {
        const auto target = fs::path(to) / entry->path().lexically_relative(from);
        const auto mode = static_cast<int>(entry->symlink_status().permissions());
        if (entry->is_symlink() || fs::equivalent(entry->path(), to)) {
            entry.disable_recursion_pending();
        } else if (entry->is_directory()) {
            make_folder(target, owner, mode);
        } else if (const auto content = read_file(entry->path(), largest_state_file)) {
            write_file(target, *content, owner, mode);
        }
    }
}

std::string random_bytes(std::size_t count) {
    auto bytes = Descriptor(::open("/dev/urandom", O_RDONLY | O_CLOEXEC)).read(count);
    if (bytes.size() != count) {
        fail_with_errno("read", "/dev/urandom");
    }
    return bytes;
}

} // namespace slurmwright
