#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace slurmwright {

struct OwnerIds {
    uid_t user = 0;
    gid_t group = 0;
    bool operator==(const OwnerIds&) const = default;
};

// From "user:group", or "user:" for the user's own group. Either may be a number.
OwnerIds ids_of(const std::string& owner);
std::string owner_text(OwnerIds ids);

// While it lives, this process has that user's ids and groups.
class AsUser {
public:
    explicit AsUser(const std::string& user);
    AsUser(const AsUser&) = delete;
    AsUser& operator=(const AsUser&) = delete;
    ~AsUser();

private:
    void restore() const;

    OwnerIds own_;
    std::vector<gid_t> own_groups_;
    bool switched_ = false;
};

} // namespace slurmwright
