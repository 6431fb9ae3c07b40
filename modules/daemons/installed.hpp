#pragma once

#include "slurm/live.hpp"
#include "slurm/validate.hpp"
#include "system/system.hpp"

// What is installed on a host: its Slurm programs and its hardware. None of this needs a running daemon.
namespace slurmwright {

// The installed Slurm's own parser of slurm.conf. Null if there is none.
SlurmParser installed_parser(System& system);

// Such as "22.05.8". Empty if the program is missing or cannot start, and a Failure if it hangs.
std::string program_version(System& system, const std::string& program);

// From slurmd -C, or from the kernel where slurmd is not installed yet.
Hardware read_hardware(System& system, const std::string& slurmd_program);
// The count of each model. A Failure of kind "gpus_unknown" if nvidia-smi is installed but does not tell.
std::map<std::string, int> read_gpu_models(System& system);

} // namespace slurmwright
