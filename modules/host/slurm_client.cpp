#include "host/slurm_client.hpp"

#include "base/diagnostic.hpp"
#include "host/files.hpp"

#include <spdlog/spdlog.h>
#include <sys/sysinfo.h>

#include <set>

#include <fcntl.h>
#include <unistd.h>

namespace slurmwright {
namespace {

std::string client_conf(const Config& config, std::optional<std::size_t> only_controller) {
    static const Strings keys{"clustername",    "slurmctldhost",
                              "slurmctldaddr",  "controlmachine",
                              "controladdr",    "backupcontroller",
                              "backupaddr",     "slurmctldport",
                              "slurmdport",     "slurmuser",
                              "slurmduser",     "authtype",
                              "authinfo",       "credtype",
                              "plugindir",      "selecttype",
                              "messagetimeout", "hashplugin",
                              "tlstype",        "tlsparameters",
                              "grestypes",      "communicationparameters"};
    std::string text;
    std::size_t controllers = 0;
    for (const auto& line : config.document.lines) {
        for (const auto& pair : is_record_key(line.pairs.empty() ? "" : line.pairs[0].key) ? Pairs{} : line.pairs) {
            const auto key = lower(pair.key);
            if (key == "slurmctldhost" && only_controller && controllers++ != *only_controller) {
                continue;
            }
            if (contains(keys, key) || (key.starts_with("accountingstorage") && key != "accountingstorageenforce")) {
                text += spell_line({pair}) + "\n";
            }
        }
    }
    return text;
}

} // namespace

SlurmClient::SlurmClient(const Config& config, std::optional<std::size_t> only_controller) {
    const auto text = client_conf(config, only_controller);
    conf_ = Descriptor::in_memory(text);
    hash_ = parse_text(slurm_conf, text).hash;
}

Output SlurmClient::run(Strings argv, Seconds limit, std::function<bool()> give_up) const {
    return slurmwright::run({.argv = std::move(argv),
                             .limit = limit,
                             .environment = {{"SLURM_CONF", conf_.path()}, {"SLURM_TIME_FORMAT", "%s"}},
                             .give_up = std::move(give_up)});
}

std::string SlurmClient::ask(Strings argv) const {
    const auto name = shortened(join(argv, " "), 60);
    auto output = run(std::move(argv), Seconds(30));
    if (!output.ok()) {
        throw Failure(Diagnostic{
            .summary = fmt::format("`{}` failed on {{hosts}}.", name), .cause = output.complaint(), .kind = "command"});
    }
    return std::move(output.out);
}

LiveNodes SlurmClient::nodes() const {
    return parse_nodes(ask({"scontrol", "--all", "--future", "--oneliner", "show", "nodes"}));
}

PartitionStates SlurmClient::partitions() const {
    return parse_partitions(ask({"scontrol", "--all", "--oneliner", "show", "partitions"}));
}

Queue SlurmClient::queue() const {
    Queue queue{parse_jobs(ask({"squeue", "--all", "--noheader", "--Format=" + job_format()}))};
    if (std::ranges::any_of(queue.jobs, [](const Job& job) { return !job.reservation.empty(); })) {
        queue.reservations = parse_reservations(ask({"scontrol", "--oneliner", "show", "reservations"}));
    }
    return queue;
}

void SlurmClient::update(const Strings& fields) const {
    Strings argv{"scontrol", "update"};
    append(argv, fields);
    spdlog::info("{}", shortened(join(argv, " ")));
    std::ignore = ask(argv);
}

bool SlurmClient::reaches_controller() const {
    return contains(run({"scontrol", "ping"}, Seconds(12)).out, " is UP");
}

std::optional<LiveConfig> SlurmClient::live_config() const {
    const auto output = run({"scontrol", "show", "config"}, Seconds(12));
    return output.ok() ? std::optional(LiveConfig::parse(output.out)) : std::nullopt;
}

std::optional<std::string> slurm_parser_complaint(const std::string& text) {
    const auto conf = Descriptor::in_memory(text);
    const auto output = run({.argv = {"scontrol", "show", "hostnames", "x"},
                             .limit = Seconds(20),
                             .environment = {{"SLURM_CONF", conf.path()}}});
    if (output.timed_out) {
        throw Failure(Diagnostic{.summary = "scontrol on {hosts} hangs while it reads the new slurm.conf.",
                                 .remedy = "Check that users and host names resolve on this host.",
                                 .kind = "command"});
    }
    return output.ok() ? std::nullopt : std::optional(replace_all(output.err, conf.path(), slurm_conf));
}

bool has_slurm_parser() {
    return !find_program("scontrol").empty();
}

namespace {

// It first wants a valid slurmdbd.conf beside slurm.conf, and the host's own may be missing or not yet its.
Output ask_slurmdbd_version(const std::string& program) {
    for (std::string folder : {"/run/slurmwright-XXXXXX", "/tmp/slurmwright-XXXXXX"}) {
        if (::mkdtemp(folder.data()) != nullptr) {
            const auto conf = folder + "/slurmdbd.conf";
            const Descriptor file(::open(conf.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
            auto said = file.write("DbdHost=localhost\nStorageType=accounting_storage/mysql\n")
                            ? run({{program, "-V"}, Seconds(10), "", {{"SLURM_CONF", folder + "/slurm.conf"}}})
                            : Output{};
            ::unlink(conf.c_str());
            ::rmdir(folder.c_str());
            return said;
        }
    }
    return {};
}

Output ask_version(const std::string& program) {
    if (program.ends_with("slurmdbd")) {
        return ask_slurmdbd_version(program);
    }
    // Some releases read a slurm.conf before they look at their options.
    const auto conf = Descriptor::in_memory("ClusterName=probe\nSlurmctldHost=localhost\n");
    return run({{program, "-V"}, Seconds(10), "", {{"SLURM_CONF", conf.path()}}});
}

} // namespace

std::string program_version(const std::string& program) {
    // sackd has no such option. The commands come with it.
    for (const auto& asked : program.empty() ? Strings{} : Strings{program, "scontrol"}) {
        const auto output = ask_version(asked);
        if (const auto said = words(output.out); said.size() > 1 && Version::find_in(said[1])) {
            return said[1];
        }
        if (output.status == Output::not_found) {
            break;
        }
    }
    return "";
}

Hardware read_hardware(const std::string& slurmd_program) {
    if (auto hardware = Hardware::parse(slurmd_program.empty() ? "" : run({{slurmd_program, "-C"}}).out);
        hardware.known()) {
        return hardware;
    }
    std::set<std::string> sockets;
    std::set<std::string> cores;
    const int cpus = ::get_nprocs();
    for (int cpu = 0; cpu < cpus; ++cpu) {
        const auto folder = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
        const auto socket = read_file(folder + "physical_package_id").value_or("");
        sockets.insert(socket);
        cores.insert(socket + read_file(folder + "core_id").value_or(std::to_string(cpu)));
    }
    struct sysinfo memory {};
    ::sysinfo(&memory);
    return {std::ssize(sockets), std::ssize(cores) / std::ssize(sockets), cpus / std::ssize(cores),
            static_cast<std::int64_t>((memory.totalram * memory.mem_unit) >> 20U)};
}

std::map<std::string, int> read_gpu_models() {
    constexpr int no_driver = 9;
    const auto output = run({{"nvidia-smi", "--query-gpu=name", "--format=csv,noheader"}});
    if (!output.ok() && output.status != Output::not_found && output.status != no_driver) {
        spdlog::warn("nvidia-smi failed, so no GPU was detected: {}", output.complaint());
    }
    return parse_gpu_models(output.ok() ? output.out : "");
}

} // namespace slurmwright
