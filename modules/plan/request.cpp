#include "base/encoding.hpp"
#include "plan/target.hpp"

namespace slurmwright {
namespace {

// HOST:PORT, where a port alone is on the loopback address.
std::string read_listen(const Entry& options, const std::string& name) {
    constexpr std::int64_t last_port = 65535;
    const auto text = options.has(name) ? options.text(name) : "6820";
    const auto colon = text.rfind(':');
    const auto port = parse_integer(text.substr(colon + 1)).value_or(0);
    const auto host = colon == std::string::npos ? "127.0.0.1" : colon == 0 ? "0.0.0.0" : text.substr(0, colon);
    if (port < 1 || port > last_port || host.starts_with('-') || !is_plain_name(join(words(host, "[]"), ""))) {
        options.error(name, fmt::format("must be HOST:PORT or a port, not {}.", describe(text)));
    }
    return fmt::format("{}:{}", host, port);
}

} // namespace

std::string read_key(const Entry& options, const std::string& name) {
    constexpr std::size_t longest = 1 << 20;
    const auto key = from_base64(as_text(options[name]).value_or(""));
    if (!key) {
        options.error(name, "is not base64.", "Encode the key, as with `base64 KEYFILE`.");
    } else if (!key->empty() && (key->size() < shortest_key || key->size() > longest)) {
        options.error(name,
                      fmt::format("holds {} bytes, but a key has from {} to {}.", key->size(), shortest_key, longest));
    }
    return key.value_or("");
}

Request read_request(const Json& options, const std::string& prefix, Findings& findings) {
    const Entry entry(options, prefix, findings);
    Request request{.declaration = read_declaration(options, prefix, findings)};
    request.run.conf_path = entry.text("slurm_conf_path");
    if (!request.run.conf_path.starts_with('/') || request.run.conf_path.ends_with('/')) {
        entry.error("slurm_conf_path", "must be the absolute path of a file.");
    }
    request.run.bin_dir = entry.text("bin_dir");
    request.run.start_timeout = as_integer(entry["start_timeout"]).value_or(request.run.start_timeout);
    request.run.conversion_timeout =
        as_integer(entry["slurm_accounting_storage_backup_timeout"]).value_or(request.run.conversion_timeout);
    request.munge_key = read_key(entry, "munge_key_b64");
    if (request.munge_key.empty() && entry.has("munge_key")) {
        request.munge_key = read_key(entry, "munge_key");
        findings.warn(fmt::format("{0}munge_key is deprecated. Give the key in base64, as {0}munge_key_b64.", prefix));
    }
    request.slurm_key = read_key(entry, "slurm_key_b64");
    request.rest_listen = read_listen(entry, "slurmrestd_listen");
    if (request.declaration.jwt) {
        request.jwt_key = read_key(entry, "jwt_key_b64");
        if (entry.text("jwt_key_b64").empty()) {
            entry.error("jwt_key_b64", fmt::format("is required with {}jwt_enabled.", prefix),
                        "Make one with `head -c 32 /dev/urandom | base64`.");
        }
    }
    request.accounts = read_declared_accounts(entry["qos"], entry["accounts"], prefix, findings);
    request.accounts_text = json_text({{"qos", entry["qos"]}, {"accounts", entry["accounts"]}, {"prefix", prefix}});
    request.on_busy = Json(entry.text("on_busy")).get<OnBusy>();
    request.drain_timeout = as_integer(entry["drain_timeout"]).value_or(0);
    request.force_spool_change = entry.flag("force_slurmdspooldir_change");
    for (const auto& [host, variables] : entry["databases"].items()) {
        request.database_options[host] = variables;
    }
    const auto play = entry.list("play_hosts");
    request.play = {play.begin(), play.end()};
    if (play.size() > 1 && contains(entry.list("defaulted"), "slurm_control_host")) {
        entry.error("slurm_control_host", "is not set, which makes every host its own controller.",
                    "Set it to the controller's name in the inventory.");
    }
    return request;
}

} // namespace slurmwright
