#include "daemons/installed.hpp"

#include "base/diagnostic.hpp"
#include "base/encoding.hpp"
#include "slurm/version.hpp"
#include "system/files.hpp"

#include <set>

namespace slurmwright {
namespace {

Output run_on_conf(System& system, Strings argv, Seconds limit, std::string conf) {
    return system.run({.argv = std::move(argv),
                       .limit = limit,
                       .environment = {{"SLURM_CONF", std::string(Command::private_path)}},
                       .private_file = std::move(conf)});
}

// It first wants a valid slurmdbd.conf beside slurm.conf, and the host's own may be missing or not yet its.
Output ask_slurmdbd_version(System& system, const std::string& program) {
    const auto name = "/slurmwright-" + digest(system.random_bytes(16));
    auto folder = "/run" + name;
    try {
        system.make_folder(folder, {.mode = 0700});
    } catch (const Failure&) {
        folder = "/tmp" + name;
        system.make_folder(folder, {.mode = 0700});
    }
    const auto conf = config_path(folder + "/" + slurm_conf, slurmdbd_conf);
    write_file(system, conf, "DbdHost=localhost\nStorageType=accounting_storage/mysql\n", {.mode = 0600});
    auto said = system.run({{program, "-V"}, Seconds(10), "", {{"SLURM_CONF", folder + "/" + slurm_conf}}});
    system.remove(conf);
    system.remove(folder);
    return said;
}

Output ask_version(System& system, const std::string& program) {
    // Some releases read a slurm.conf before they look at their options.
    auto output = program.ends_with("slurmdbd") ? ask_slurmdbd_version(system, program)
                                                : run_on_conf(system, {program, "-V"}, Seconds(10),
                                                              "ClusterName=probe\nSlurmctldHost=localhost\n");
    if (output.timed_out) {
        throw Failure(Diagnostic{.summary = fmt::format("`{} -V` failed on {{hosts}}.", program),
                                 .cause = output.complaint(),
                                 .kind = "command"});
    }
    return output;
}

std::string version_in(const Output& output) {
    const auto said = words(output.out);
    return said.size() > 1 && Version::find_in(said[1]) ? said[1] : "";
}

Hardware kernel_hardware(System& system) {
    const std::string root = "/sys/devices/system/cpu";
    std::set<std::string> sockets;
    std::set<std::string> cores;
    std::int64_t cpus = 0;
    for (const auto& name : system.list(root)) {
        const auto fact = [&](std::string_view file, const std::string& fallback) {
            return read_file(system, fmt::format("{}/{}/{}", root, name, file)).value_or(fallback);
        };
        if (name.starts_with("cpu") && parse_integer(name.substr(3)) && trim(fact("online", "1")) == "1") {
            const auto socket = fact("topology/physical_package_id", "");
            sockets.insert(socket);
            cores.insert(socket + fact("topology/core_id", name));
            ++cpus;
        }
    }
    const auto memory = words(text_after(read_file(system, "/proc/meminfo").value_or(""), "MemTotal:", "\n"));
    const auto kilobytes = memory.empty() ? std::nullopt : parse_integer(memory[0]);
    if (cpus == 0 || !kilobytes) {
        throw Failure(Diagnostic{.summary = "The CPUs and memory of {hosts} are unknown.",
                                 .cause = "neither `slurmd -C` nor /sys and /proc tell them",
                                 .kind = "host"});
    }
    return {std::ssize(sockets), std::ssize(cores) / std::ssize(sockets), cpus / std::ssize(cores), *kilobytes / 1024};
}

bool has_nvidia_card(System& system) {
    const std::string root = "/sys/bus/pci/devices";
    return std::ranges::any_of(system.list(root), [&](const std::string& device) {
        const auto says = [&](std::string_view file, std::string_view start) {
            return read_file(system, fmt::format("{}/{}/{}", root, device, file)).value_or("").starts_with(start);
        };
        // Class 3 is the display controllers, which compute cards belong to.
        return says("vendor", "0x10de") && says("class", "0x03");
    });
}

// For a card in trouble, nvidia-smi prints "[Unknown Error]", "ERR!" or a sentence, and may still exit with 0.
bool names_gpu(const std::string& line) {
    const auto text = lower(line);
    return text.find_first_of("[!:") == std::string::npos && !contains(text, "error") && !contains(text, "unknown") &&
           !contains(text, "unable") && !contains(text, "failed") && text != "n/a";
}

std::optional<std::string> slurm_parser_complaint(System& system, const std::string& text) {
    const auto output = run_on_conf(system, {"scontrol", "show", "hostnames", "x"}, Seconds(20), text);
    if (output.timed_out) {
        throw Failure(Diagnostic{.summary = "scontrol on {hosts} hangs while it reads the new slurm.conf.",
                                 .remedy = "Check that users and host names resolve on this host.",
                                 .kind = "command"});
    }
    if (output.ok()) {
        return std::nullopt;
    }
    auto complaint = replace_all(output.err, Command::private_path, slurm_conf);
    // Slurm names the private file by its path, /proc/PID/fd/NUMBER.
    for (const auto& word : words(output.err, " \n:,()\"'`")) {
        if (word.starts_with("/proc/") && parse_integer(text_after(word, "/fd/"))) {
            complaint = replace_all(std::move(complaint), word, slurm_conf);
        }
    }
    return complaint;
}

} // namespace

SlurmParser installed_parser(System& system) {
    if (system.find_program("scontrol").empty()) {
        return nullptr;
    }
    return [&system](const std::string& text) { return slurm_parser_complaint(system, text); };
}

std::string program_version(System& system, const std::string& program) {
    if (program.empty()) {
        return "";
    }
    const auto output = ask_version(system, program);
    if (auto version = version_in(output); !version.empty() || output.status == Output::not_found) {
        return version;
    }
    // sackd has no such option. The commands come with it.
    return version_in(ask_version(system, "scontrol"));
}

Hardware read_hardware(System& system, const std::string& slurmd_program) {
    const auto output = slurmd_program.empty() ? Output{} : system.run({{slurmd_program, "-C"}});
    auto hardware = Hardware::parse(output.timed_out ? "" : output.out);
    return hardware.known() ? hardware : kernel_hardware(system);
}

std::map<std::string, int> read_gpu_models(System& system) {
    constexpr int no_driver = 9;
    constexpr int no_driver_library = 12;
    if (system.find_program("nvidia-smi").empty()) {
        return {};
    }
    const auto output = system.run({{"nvidia-smi", "--query-gpu=name", "--format=csv,noheader"}});
    if (!output.timed_out && trim(output.out + output.err) == "No devices were found") {
        return {};
    }
    if (const auto lines = words(output.out, "\n");
        output.ok() && !lines.empty() && std::ranges::all_of(lines, names_gpu)) {
        return parse_gpu_models(output.out);
    }
    // One image often serves nodes with and without GPUs.
    if ((output.status == no_driver || output.status == no_driver_library) && !has_nvidia_card(system)) {
        return {};
    }
    throw Failure(Diagnostic{.summary = "The GPUs of {hosts} are unknown, because nvidia-smi does not list them.",
                             .cause = output.complaint(),
                             .remedy = "Mend the NVIDIA driver or the card, until `nvidia-smi -L` lists every GPU.",
                             .kind = "gpus_unknown"});
}

} // namespace slurmwright
