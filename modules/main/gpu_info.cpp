#include "daemons/installed.hpp"
#include "main/modules.hpp"

namespace slurmwright {

Module gpu_info_module() {
    return {
        "gpu_info",
        "Count a host's NVIDIA GPUs by model",
        {"Asks nvidia-smi. Both results are empty where it is not installed or the host has no GPU. It fails if the "
         "GPUs cannot be listed."},
        {},
        {{"gpus", "dict", "The count of each model."}, {"gres", "str", "The same as a Gres value, such as gpu:A30:2."}},
        R"(- name: Find the GPUs
  slurmwright.hpc.gpu_info:
  register: found
)",
        [](Call& call) {
            const auto models = read_gpu_models(call.system);
            call.result.update({{"gpus", models}, {"gres", gpu_gres(models)}});
        }};
}

} // namespace slurmwright
