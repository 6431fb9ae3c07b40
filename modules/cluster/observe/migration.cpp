#include "cluster/observe/migration.hpp"

#include "daemons/loaded_config.hpp"

namespace slurmwright {
namespace {

void rename_keys(Json& object, const Fields& names) {
    for (const auto& [old_name, name] : names) {
        if (object.contains(old_name)) {
            auto value = object[old_name];
            object.erase(old_name);
            object[name] = std::move(value);
        }
    }
}

} // namespace

Json host_record_from_format_1(Json record) {
    for (auto& daemon : record["daemons"]) {
        auto loaded = daemon.value("holds", Json::object());
        auto at_start = loaded.value("at_start", Json::object());
        daemon["loaded"] = {{"digest", loaded.value("meaning", "")},
                            {"slurm_key", daemon.value("slurm_key", "")},
                            {"jwt_key", at_start.value("the JWT key", "")}};
        at_start.erase("the JWT key");
        rename_keys(at_start, {{"the node table", node_table},
                               {"the hardware or the node set of a node", all_hardware},
                               {"the node's cores or GRES", own_hardware},
                               {"its Port", own_port}});
        daemon["loaded"]["at_start"] = at_start;
        const auto pid = daemon.value("pid", 0);
        daemon["process"] = {{"pid", pid}};
    }
    return record;
}

Json cluster_record_from_format_1(Json record) {
    rename_keys(record, {{"held", "loaded"}, {"owed", "need_restart"}, {"owed_since", "need_restart_since"}});
    return record;
}

} // namespace slurmwright
