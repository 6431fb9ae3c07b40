#include "host_keys/sshd.hpp"
#include "host_keys/store.hpp"
#include "main/modules.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

void check_host_keys_options(Call& call) {
    for (const std::string option : {"state_dir", "ssh_dir", "old_state_dir"}) {
        const auto path = call.text(option);
        if (option == "state_dir" && trim(path).empty()) {
            call.findings.error(call.prefix + option, "is not set.", "Name a folder that outlives a reimage.");
        } else if (!path.starts_with('/') && (option != "old_state_dir" || !path.empty())) {
            call.findings.error(call.prefix + option, "must be an absolute path.");
        }
    }
    const auto name = call.text("name");
    if (call.has("name") &&
        (name.empty() || name.starts_with('.') || name.find_first_of("/\n\r") != std::string::npos)) {
        call.findings.error("name",
                            fmt::format("'{}' cannot name the host's folder in the store.", shortened(name, 80)));
    }
    call.findings.throw_errors();
}

std::string public_listing(const HostKeys& keys) {
    std::string text;
    for (const auto& [name, key] : keys) {
        text += fmt::format("{}: {}\n", name, public_part(key.public_line));
    }
    return text;
}

KeyOffer read_key_offer(const Call& call) {
    KeyOffer offer{call.has("name") ? call.text("name") : call.host,
                   read_key_folder(call.system, call.text("ssh_dir"), call.host)};
    if (const auto old = call.text("old_state_dir"); !old.empty()) {
        offer.old_store = read_old_store(call.system, old + "/" + offer.name, call.host);
    }
    for (const auto& damage : offer.live.damage) {
        spdlog::warn("In {}, {}, so it is not stored.", offer.live.place, damage);
    }
    return offer;
}

HostKeys store_host_keys(Call& call, const std::vector<KeyOffer>& offers) {
    const auto kept =
        keep_identity(call.system, call.text("state_dir"), call.host, offers, call.flag("shared"), call.check_mode);
    call.result["saved"] = Json::array();
    for (const auto& [name, key] : kept.identity.to_save) {
        call.result["saved"].push_back(name);
        call.result["changed"] = true;
    }
    if (!kept.identity.to_save.empty()) {
        call.add_diff(kept.folder, "", public_listing(kept.identity.to_save));
    }
    return kept.identity.keys;
}

void restore_host_keys(Call& call, const HostKeys& live, const HostKeys& keys) {
    const auto folder = call.text("ssh_dir");
    const auto files = key_files_to_write(call.system, folder, keys);
    auto after = keys;
    after.insert(live.begin(), live.end());
    call.result["written"] = Json::array();
    for (const auto& file : files) {
        call.result["written"].push_back(file.path);
    }
    for (const auto& [name, key] : after) {
        call.result["public_keys"].push_back(public_part(key.public_line));
    }
    if (public_listing(live) != public_listing(after)) {
        call.add_diff(folder, public_listing(live), public_listing(after));
    }
    const bool restarted = present_host_keys(call.system, folder, keys, files, call.check_mode);
    call.result["restarted"] = restarted;
    call.result["changed"] = call.result["changed"] == true || restarted || !files.empty();
}

// The role's store is on another host, so it takes the three steps in three calls.
void run_host_keys(Call& call) {
    check_host_keys_options(call);
    const auto carried = call.for_role ? call.options.value("carried", Json::object()) : Json::object();
    const auto step = carried.value("step", "");
    if (step == "read") {
        call.result["carry"] = {{"offer", read_key_offer(call)}, {"shared", call.flag("shared")}};
    } else if (step == "store") {
        call.result["carry"]["keys"] = store_host_keys(call, carried.at("offers").get<std::vector<KeyOffer>>());
    } else if (step == "restore") {
        restore_host_keys(call, carried.at("offer").get<KeyOffer>().live.keys, carried.at("keys").get<HostKeys>());
    } else {
        const auto offer = read_key_offer(call);
        restore_host_keys(call, offer.live.keys, store_host_keys(call, {offer}));
    }
}

} // namespace

Module host_keys_module() {
    return {"host_keys",
            "Keep a host's SSH identity across a reimage",
            {"Restores the host keys that a store holds, and stores those that it lacks. It returns when sshd presents "
             "them. A damaged store changes nothing, and no private key is shown.",
             "The store must be a folder on this host. The role persist_hostkeys can keep it on another."},
            {{.name = "state_dir",
              .type = Type::path,
              .description = "The store, on storage that outlives a reimage. It is required.",
              .aliases = {"store"}},
             {.name = "name", .description = "The host's folder in the store. Defaults to its short host name."},
             {.name = "shared",
              .type = Type::boolean,
              .description = "Use the one identity at the top of the store, which the first host founds.",
              .fallback = false},
             {.name = "ssh_dir", .type = Type::path, .description = "Where sshd's keys are.", .fallback = "/etc/ssh"},
             {.name = "old_state_dir",
              .type = Type::path,
              .description =
                  "An earlier store with a folder for each host. It is read while the store has no keys for it."},
             {.name = "carried", .type = Type::dict, .description = "For the role alone.", .secret = true}},
            {{"public_keys", "list", "The host's public keys, as known_hosts spells them."},
             {"saved", "list", "The names of the keys that went into the store."},
             {"written", "list", "The files that were restored or mended."},
             {"restarted", "bool", "Whether sshd was restarted."}},
            R"(- name: Keep the host keys on the state volume
  slurmwright.hpc.host_keys:
    state_dir: /var/lib/state/hostkeys
)",
            run_host_keys};
}

} // namespace slurmwright
