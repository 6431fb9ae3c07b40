#pragma once

#include "slurm/render.hpp"
#include "system/system.hpp"

namespace slurmwright {

// Configuration files on their own, as slurm_conf asks for them.
struct FileEdit {
    std::string conf_path; // of slurm.conf, whichever file was asked for
    Files before;
    Files after;
    std::string needs; // nothing, reconfigure, restart_controller, restart_all or restart_slurmdbd
    Strings changes;
    Strings restart_nodes;
};

// The user's text for `dest`, validated together with the files beside it.
FileEdit change_to_text(System& system, const std::string& dest, const std::string& text, bool force,
                        Findings& findings);

// slurm.conf at `dest`, and its companions, rendered and validated.
FileEdit change_to_declared(System& system, const std::string& dest, const Declaration& declaration,
                            const HostFacts& facts, bool force, Findings& findings);

} // namespace slurmwright
