#include "daemons/config_files.hpp"
#include "daemons/installed.hpp"
#include "scripted_host.hpp"

namespace slurmwright::testing {

TEST_CASE("a host has no GPUs only where that is known") {
    ScriptedHost host;
    const auto gpus = [&](const Output& answer) {
        host.answers["nvidia-smi"] = answer;
        try {
            return gpu_gres(read_gpu_models(host));
        } catch (const Failure& failure) {
            return failure.diagnostics[0].kind;
        }
    };
    CHECK(read_gpu_models(host).empty());
    CHECK(gpus({0, false, "NVIDIA A30\nNVIDIA A30\n"}) == "gpu:A30:2");
    CHECK(gpus({6, false, "No devices were found\n"}).empty());
    CHECK(gpus({9}).empty());
    host.files = {{"/sys/bus/pci/devices/1/vendor", "0x10de\n"}, {"/sys/bus/pci/devices/1/class", "0x030200\n"}};
    for (const auto& answer : {Output{9}, Output{15}, Output{127}, Output{0}, Output{-1, true, "NVIDIA A30\n"},
                               Output{0, false, "NVIDIA A30\n[Unknown Error]\n"}}) {
        CHECK(gpus(answer) == "gpus_unknown");
    }
}

TEST_CASE("a program that hangs is not taken for a missing one") {
    ScriptedHost host;
    CHECK(program_version(host, "slurmd").empty());
    host.answers["slurmd"] = {0, false, "slurm-wlm 22.05.8\n"};
    CHECK(program_version(host, "slurmd") == "22.05.8");
    host.answers["slurmd"] = {-1, true};
    CHECK_THROWS_AS(program_version(host, "slurmd"), Failure);
}

TEST_CASE("without slurmd, the kernel tells the hardware") {
    ScriptedHost host;
    CHECK_THROWS_AS(read_hardware(host, ""), Failure);
    for (int cpu = 0; cpu < 4; ++cpu) {
        host.files[fmt::format("/sys/devices/system/cpu/cpu{}/topology/core_id", cpu)] = std::to_string(cpu / 2);
    }
    host.files["/sys/devices/system/cpu/cpu4/online"] = "0\n";
    host.files["/proc/meminfo"] = "MemTotal:   2048000 kB\n";
    CHECK(Json(read_hardware(host, "")) == Json(Hardware{1, 2, 2, 2000}));
}

TEST_CASE("a host's configuration is slurm.conf, its includes and the files that Slurm knows") {
    ScriptedHost host;
    host.files = {{"/s/main.conf", "Include /n\n"}, {"/n", "a"}, {"/s/gres.conf", "b"}, {"/s/notes", "c"}};
    CHECK(read_config_files(host, "/s/main.conf") ==
          Files{{slurm_conf, "Include /n\n"}, {"/n", "a"}, {gres_conf, "b"}});
}

} // namespace slurmwright::testing
