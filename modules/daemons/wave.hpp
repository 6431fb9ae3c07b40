#pragma once

#include "base/json.hpp"

namespace slurmwright {

// The parts of a run, in their order. Each ends on every host before the next begins, and an unused one costs nothing.
enum class Wave {
    observe,
    plan,
    preview, // of check mode
    check,
    fence,
    stop,
    keys,
    upgrade,
    backup,
    after_backup,
    state_backup,
    stop_backups, // this and the next two only in an upgrade
    stop_controller,
    database_packages,
    database,
    controller,
    backups,
    first_node,
    second_node,
    nodes,
    clients, // of an upgrade
    verify,
    report,
};
SLURMWRIGHT_JSON_ENUM(Wave, observe, plan, preview, check, fence, stop, keys, upgrade, backup, after_backup,
                      state_backup, stop_backups, stop_controller, database_packages, database, controller, backups,
                      first_node, second_node, nodes, clients, verify, report)

} // namespace slurmwright
