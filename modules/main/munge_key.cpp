#include "base/encoding.hpp"
#include "cluster/plan/diff.hpp"
#include "cluster/state/request.hpp"
#include "main/modules.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

void run_munge_key(Call& call) {
    const auto path = call.text("path");
    auto key = read_key(Entry(call.options, "", call.findings), "key_b64");
    if (!path.starts_with('/')) {
        call.findings.error("path", "must be absolute.");
    }
    call.findings.throw_errors();
    if (key.empty()) {
        key = read_file(call.system, path).value_or("");
        key = key.size() < shortest_key ? call.system.random_bytes(new_key_size) : key;
    }
    Observation host;
    const auto old = host.files[path] = {path_state(call.system, path)};
    const auto steps = diff(host, {.files = {{path, secret_file(key, "munge:munge", 0400)}}});
    if (!steps.empty()) {
        call.add_diff(path, old.exists ? fmt::format("key {}\n{} {:04o}\n", old.digest, old.owner, old.mode) : "",
                      fmt::format("key {}\nmunge:munge 0400\n", digest(key)));
    }
    if (!steps.empty() && !call.check_mode) {
        const auto& write = std::get<WriteFile>(steps[0].action);
        write_file(call.system, path, key, {write.owner, write.mode});
    }
    call.result.update({{"changed", !steps.empty()}, {"path", path}, {"fingerprint", digest(key)}});
}

} // namespace

Module munge_key_module() {
    return {"munge_key",
            "Install a munge key without showing it",
            {"Writes the key for munge alone to read. Without O(key_b64) it keeps the host's key, or makes one.",
             "It does not touch munged: slurm_service with C(state=started) restarts one that holds an older key."},
            {{.name = "key_b64",
              .description = "The key in base64, which may be wrapped.",
              .aliases = {"key", "content"},
              .secret = true},
             {.name = "path",
              .type = Type::path,
              .description = "The file.",
              .fallback = munge_key_path,
              .aliases = {"dest"}}},
            {{"path", "str", "The file."}, {"fingerprint", "str", "Equal on hosts that have the same key."}},
            R"(- name: Install the cluster's key
  slurmwright.hpc.munge_key:
    key_b64: "{{ vault_munge_key_b64 }}"

- name: Make munged hold it
  slurmwright.hpc.slurm_service:
    name: munge
    state: started
)",
            run_munge_key};
}

} // namespace slurmwright
