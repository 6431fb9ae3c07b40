#include "cluster/observe/log_rotation.hpp"

#include "cluster/apply/host_work.hpp"
#include "system/files.hpp"

namespace slurmwright {

void HostWork::apply(const UpdateRotation& step) {
    std::vector<Daemon> daemons;
    for (const auto id : step.daemons) {
        daemons.push_back(daemon(id));
    }
    const auto text = wanted_rotation_text(system_, daemons, step.except);
    if (!text || *text == read_file(system_, step.path).value_or("")) {
        return;
    }
    result_.outcome.changed = true;
    keep_previous(step.path);
    if (text->empty()) {
        system_.remove(step.path);
    } else {
        write_file(system_, step.path, *text, {.mode = 0644}); // logrotate ignores a file that others may write to
    }
}

} // namespace slurmwright
