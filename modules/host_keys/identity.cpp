#include "host_keys/identity.hpp"

namespace slurmwright {
namespace {

const HostKeys& intact_keys(const KeyFolder& folder) {
    if (!folder.missing_volume.empty()) {
        throw Failure(unmounted_store(folder.place, folder.missing_volume));
    }
    if (!folder.damage.empty()) {
        throw Failure(Diagnostic{
            .summary = fmt::format("Refused: the host keys stored in {} are damaged.", folder.place),
            .cause = prose_list(folder.damage),
            .remedy = "Restore them from a backup. Or remove both files of each, and the host's present key is stored.",
            .now = "No key was changed.",
            .kind = "refused"});
    }
    return folder.keys;
}

} // namespace

Diagnostic unmounted_store(const std::string& place, const std::string& volume) {
    return {.summary = fmt::format("Refused: the host keys stored in {} are out of reach.", place),
            .cause = fmt::format("the volume {} is not mounted", volume),
            .remedy = "Mount it. If it is gone for good, take it out of /etc/fstab or disable its mount unit.",
            .now = "No key was changed.",
            .kind = "refused",
            .subject = volume};
}

std::string public_part(std::string_view line) {
    const auto parts = words(line);
    return parts.size() < 2 ? "" : parts[0] + " " + parts[1];
}

Identity choose_identity(const KeyStore& store, const std::vector<KeyOffer>& offers, bool shared) {
    if (store.top.is_used() && !store.top_is_ours) {
        return {.keys = intact_keys(store.top)};
    }
    const auto& first = offers.at(0);
    const auto& home = shared ? store.top : store.own;
    Identity identity{.keys = intact_keys(home.is_used() ? home : store.own.is_used() ? store.own : first.old_store)};
    for (const auto& offer : offers) {
        for (const auto& [name, live] : offer.live.keys) {
            auto& kept = identity.keys.emplace(name, live).first->second;
            // Certificates expire, and are renewed on the host.
            if (!shared && !live.certificate.empty() &&
                public_part(kept.public_line) == public_part(live.public_line)) {
                kept.certificate = live.certificate;
            }
        }
    }
    if (identity.keys.empty()) {
        throw Failure(Diagnostic{.summary = fmt::format("There is no host key in {}, and none is stored in {}.",
                                                        first.live.place, home.place),
                                 .remedy = "Make some with `ssh-keygen -A`."});
    }
    for (const auto& [name, key] : identity.keys) {
        if (lookup(home.keys, name) != key) {
            identity.to_save[name] = key;
        }
    }
    return identity;
}

} // namespace slurmwright
