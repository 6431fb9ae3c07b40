#include "system/users.hpp"

#include "system/descriptor.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
namespace slurmwright {
namespace {

const passwd& account_of(const std::string& user) {
    const auto number = parse_integer(user);
    const auto* account = number ? ::getpwuid(static_cast<uid_t>(*number)) : ::getpwnam(user.c_str());
    if (account == nullptr) {
        throw Failure(Diagnostic{.summary = fmt::format("The user {} does not exist on {{hosts}}.", user),
                                 .remedy = "Create it, with the same uid on every host.",
                                 .kind = "unknown_user"});
    }
    return *account;
}

gid_t group_id(const std::string& name) {
    if (const auto number = parse_integer(name)) {
        return static_cast<gid_t>(*number);
    }
    const auto* group = ::getgrnam(name.c_str());
    if (group == nullptr) {
        throw Failure(Diagnostic{.summary = fmt::format("The group {} does not exist on {{hosts}}.", name),
                                 .kind = "unknown_user"});
    }
    return group->gr_gid;
}

// For this thread alone, like the capabilities.
bool set_all_uids(uid_t uid) {
    return ::syscall(SYS_setresuid, uid, uid, uid) == 0;
}

bool wake_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    const bool known = ::syscall(SYS_capget, &header, sets.data()) == 0;
    for (auto& set : sets) {
        set.effective = set.permitted;
    }
    return known && ::syscall(SYS_capset, &header, sets.data()) == 0;
}

} // namespace

OwnerIds ids_of(const std::string& owner) {
    const auto user = owner.substr(0, owner.find(':'));
    const std::string group(text_after(owner, ":", ""));
    if (group.empty()) {
        const auto& account = account_of(user);
        return {account.pw_uid, account.pw_gid};
    }
    const auto number = parse_integer(user);
    return {number ? static_cast<uid_t>(*number) : account_of(user).pw_uid, group_id(group)};
}

std::string owner_text(OwnerIds ids) {
    const auto* account = ::getpwuid(ids.user);
    const auto user = account != nullptr ? std::string(account->pw_name) : std::to_string(ids.user);
    const auto* group = ::getgrgid(ids.group);
    return user + ":" + (group != nullptr ? std::string(group->gr_name) : std::to_string(ids.group));
}

AsUser::AsUser(const std::string& user) : own_{::geteuid(), ::getegid()} {
    const auto& account = account_of(user);
    const OwnerIds ids{account.pw_uid, account.pw_gid};
    const std::string name = account.pw_name;
    if (ids.user == own_.user) {
        return;
    }
    own_groups_.resize(static_cast<std::size_t>(::getgroups(0, nullptr)));
    // access(2) goes by the real ids, and FUSE by the saved ones too. Capabilities that lie dormant allow the way back.
    ::prctl(PR_SET_KEEPCAPS, 1);
    switched_ = ::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()) >= 0 &&
                ::initgroups(name.c_str(), ids.group) == 0;
    if (!switched_ || ::setresgid(ids.group, ids.group, ids.group) != 0 || !set_all_uids(ids.user)) {
        const int error = errno;
        restore();
        errno = error;
        fail_with_errno("act as the user", user);
    }
}

AsUser::~AsUser() {
    restore();
}

void AsUser::restore() const {
    if (!switched_) {
        return;
    }
    if (!wake_capabilities() || !set_all_uids(own_.user) || ::setresgid(own_.group, own_.group, own_.group) != 0 ||
        ::setgroups(own_groups_.size(), own_groups_.data()) != 0) {
        std::terminate(); // all further work would be done as the wrong user
    }
    // A change of ids closes /proc/PID/fd, through which children open their private files.
    ::prctl(PR_SET_DUMPABLE, 1);
}

} // namespace slurmwright
// NOLINTEND(concurrency-mt-unsafe)
