#include "commands.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright::simulation {
namespace {

constexpr double message_timeout = 10;
constexpr double busy_database_delay = 8;

Output printed(std::string text) {
    return {.status = 0, .out = std::move(text)};
}

Output failed(const std::string& text, int status = 1) {
    return {.status = status, .err = text + "\n"};
}

std::int64_t whole(double seconds) {
    return static_cast<std::int64_t>(seconds);
}

// The recorded lines of `scontrol show config`, as keys and values.
const Pairs& recorded_settings(const Release& release) {
    static std::map<const Release*, Pairs> known;
    auto& settings = known[&release];
    if (settings.empty()) {
        for (const auto line : split(release.recorded("show-config.txt"), '\n')) {
            if (const auto equals = line.find(" = "); equals != std::string_view::npos) {
                settings.push_back({std::string(line.substr(0, equals + 3)), std::string(line.substr(equals + 3))});
            }
        }
    }
    return settings;
}

const Strings copying_programs{"mysqldump", "gzip", "tar", "du"};

class Client {
public:
    Client(Cluster& cluster, Machine& machine, const Command& command)
        : cluster_(cluster), machine_(machine), command_(command), deadline_(cluster.now + command.limit.count()) {
        std::ranges::copy_if(command.argv, std::back_inserter(words_),
                             [](const std::string& word) { return !word.starts_with('-'); });
        words_.resize(std::max<std::size_t>(words_.size(), 4));
        words_[0].erase(0, words_[0].rfind('/') + 1);
    }

    Output run() {
        cluster_.pass(0.02);
        const auto output = has_program(machine_, words_[0]) ? dispatch() : failed("No such file or directory", 127);
        return cut_off_ ? Output{.status = 137, .timed_out = cluster_.now >= deadline_} : output;
    }

private:
    [[nodiscard]] bool has(std::string_view argument) const { return contains(command_.argv, argument); }

    // Returns whether the condition came true in time.
    template <class Condition>
    bool wait(double most, Condition condition) {
        for (const double start = cluster_.now; !condition();) {
            cut_off_ = cut_off_ || cluster_.now >= deadline_ || (command_.give_up && command_.give_up());
            if (cut_off_ || cluster_.now >= start + most) {
                return false;
            }
            cluster_.pass(std::min(0.02 + (cluster_.now - start) / 2, std::max(deadline_ - cluster_.now, 0.001)));
        }
        return true;
    }
    void linger(double seconds) {
        wait(seconds, [] { return false; });
    }

    Output dispatch() {
        const auto& name = words_[0];
        if (has("-V") || has("--version")) {
            return printed("slurm-wlm " + cluster_.release->version + "\n");
        }
        if (name == "munge" || name == "unmunge") {
            return munge();
        }
        if (name == "mariadb") {
            return query_database();
        }
        if (contains(copying_programs, name)) {
            return copy();
        }
        if (name == "slurmd" && has("-C")) {
            return printed(fmt::format("NodeName={0} CPUs={1} Boards=1 SocketsPerBoard=1 CoresPerSocket={1} "
                                       "ThreadsPerCore=1 RealMemory={2}\nUpTime=0-00:30:39\n",
                                       machine_.name, machine_.cores, machine_.memory_mb));
        }
        if (name == "slurmdbd" && has("-u")) {
            return cluster_.database.schema < cluster_.release->schema ? failed("") : printed("");
        }
        if (name == "systemctl" && (words_[1] == "daemon-reload" || words_[1] == "reset-failed")) {
            for (auto& service : machine_.services) {
                if (service.name() == words_[2]) {
                    service.reset_failed();
                }
            }
            if (words_[1] == "daemon-reload") {
                cluster_.reload_units(machine_);
            }
            return printed("");
        }
        if (name == "journalctl") {
            return printed("");
        }
        if (!find_configuration()) {
            return failed(name + ": fatal: Unable to process configuration file");
        }
        if (name == "sacctmgr" && words_[1] == "show") {
            return sacctmgr();
        }
        if (name == "squeue") {
            return reach() ? squeue() : refusal_;
        }
        return name == "scontrol" ? scontrol() : unknown();
    }

    Output unknown() {
        cluster_.harm.push_back("the simulation does not know the command " + join(command_.argv, " "));
        return failed("invalid keyword");
    }

    Output munge() {
        const auto& munged = machine_[Program::munged];
        if (!munged.listens()) {
            return failed(R"(munge: Error: Failed to access "/run/munge/munge.socket.2": No such file or directory)",
                          6);
        }
        const auto credential = fmt::format("MUNGE:{}:\n", std::hash<std::string>()(*munged.key));
        if (words_[0] == "munge") {
            return printed(credential);
        }
        return command_.input == credential ? printed("STATUS:          Success (0)\n")
                                            : failed("unmunge: Error: Invalid credential", 14);
    }

    // A copy holds only the schema of the database at that time.
    Output copy() {
        linger(words_[0] == "mysqldump" ? 3 : 0);
        if (auto* file = cluster_.file(machine_, command_.output_file); file != nullptr && !cut_off_) {
            file->body = body_of(fmt::format("schema {}", cluster_.database.schema));
        }
        return printed(words_[0] == "du" ? "4096\t.\n" : "\n-- Dump completed\n");
    }

    Output query_database() {
        const auto& database = cluster_.database;
        if (!contains(command_.private_file, fmt::format("password=\"{}\"", database.password))) {
            return failed("ERROR 1045 (28000): Access denied for user 'slurm'@'localhost' (using password: YES)");
        }
        if (contains(command_.input, "processlist")) {
            const bool alters = machine_[Program::slurmdbd].activity == Activity::converting;
            return printed(alters || (database.busy && !contains(command_.input, "alter")) ? "1\n" : "0\n");
        }
        if (command_.input == "select 1" || contains(command_.input, "data_length")) {
            return printed("1\n");
        }
        if (!contains(command_.input, "convert_version_table")) {
            return unknown();
        }
        return database.schema == 0
                   ? failed("ERROR 1146 (42S02) at line 1: Table 'slurm_acct_db.convert_version_table' doesn't exist")
                   : printed(fmt::format("{}\n", database.schema));
    }

    bool find_configuration() {
        const auto& named = lookup(command_.environment, "SLURM_CONF");
        const auto& path = !named.empty()                                  ? named
                           : cluster_.file(machine_, conf_file) != nullptr ? conf_file
                                                                           : served_folder + "/slurm.conf";
        conf_ = Conf::of(named == Command::private_path ? command_.private_file : cluster_.text(machine_, path));
        return !conf_->malformed && !conf_->parsed.controllers.empty();
    }

    Output sacctmgr() {
        if (cluster_.accounting_for(machine_, *conf_) == nullptr) {
            return failed("sacctmgr: error: _open_persist_conn: failed to open persistent connection to "
                          "host:localhost:6819: Connection refused");
        }
        if (cluster_.database.busy) {
            linger(busy_database_delay);
        }
        return printed(words_[2] == "cluster" && cluster_.database.knows_cluster ? "hpc|10.0.0.1|6817\n" : "");
    }

    Machine* listener(const std::string& host) {
        auto* machine = cluster_.find(host == "localhost" ? machine_.name : host);
        const bool listens = machine != nullptr && (*machine)[Program::slurmctld].port == conf_->controller_port &&
                             (*machine)[Program::slurmctld].listens();
        return listens ? machine : nullptr;
    }

    // A process that reads its files again keeps the port open, and answers when it is done.
    bool answers(Machine& machine, const Service& service) {
        wait(message_timeout, [&] { return service.activity != Activity::rereading; });
        return service.activity == Activity::serving && Cluster::share_key(machine_, machine);
    }

    // Finds the controller that is in charge, as every client but ping does.
    bool reach() {
        const auto& hosts = conf_->parsed.controllers;
        const bool has_standby = std::ranges::any_of(hosts, [&](const auto& host) { return listener(host); });
        wait(has_standby ? 1.5 * conf_->number("slurmctldtimeout", 120) : message_timeout - 1, [&] {
            controller_ = contains(hosts, cluster_.scheduler.host) ? listener(cluster_.scheduler.host) : nullptr;
            return controller_ != nullptr;
        });
        if (controller_ != nullptr && answers(*controller_, daemon()) && cluster_.in_charge() == controller_) {
            return true;
        }
        refusal_ =
            failed(controller_ == nullptr ? "error: Unable to contact slurm controller (connect failure)"
                   : daemon().activity == Activity::rereading ? "error: Socket timed out on send/recv operation"
                                                              : "error: Zero Bytes were transmitted or received");
        return false;
    }
    Service& daemon() { return (*controller_)[Program::slurmctld]; }

    Output scontrol() {
        const auto& verb = words_[1];
        const auto& what = words_[2];
        if (verb == "ping") {
            return ping();
        }
        if (what == "hostnames") {
            return printed(join(expand_hostlist(words_[3]), "\n") + "\n");
        }
        if (what == "slurmd") {
            return show_slurmd();
        }
        if (!reach()) {
            return refusal_;
        }
        if (verb == "reconfigure") {
            return reconfigure();
        }
        if (verb == "update") {
            return update();
        }
        if (what == "config") {
            return show_config();
        }
        if (what == "nodes" || what == "node") {
            return show_nodes();
        }
        if (what == "partitions") {
            return show_partitions();
        }
        return what == "reservations" ? printed("No reservations in the system\n") : unknown();
    }

    Output ping() {
        Output output{.status = 1};
        const char* role = "primary";
        for (const auto& host : conf_->parsed.controllers) {
            auto* machine = listener(host);
            const bool up = machine != nullptr && answers(*machine, (*machine)[Program::slurmctld]);
            output.out += fmt::format("Slurmctld({}) at {} is {}\n", role, host, up ? "UP" : "DOWN");
            output.status = up ? 0 : output.status;
            role = "backup";
        }
        return output;
    }

    Output show_slurmd() {
        const auto& slurmd = machine_[Program::slurmd];
        if (slurmd.port != conf_->node_port || !answers(machine_, slurmd)) {
            return failed("slurm_load_slurmd_status: Connection refused");
        }
        return printed(fmt::format("Boot time                = {}\nHostname                 = {}\n"
                                   "Slurmd PID               = {}\nVersion                  = {}\n",
                                   whole(slurmd.boot_time), machine_.name, slurmd.pid, cluster_.release->version));
    }

    Output reconfigure() {
        auto& service = daemon();
        cluster_.reread(service);
        if (!wait(message_timeout, [&] { return service.activity != Activity::rereading; })) {
            return failed("slurm_reconfigure error: Socket timed out on send/recv operation");
        }
        return service.refusal.empty() ? printed("") : failed("slurm_reconfigure error: " + service.refusal);
    }

    Output update() {
        Fields fields;
        for (const auto& word : words_) {
            fields[lower(word.substr(0, word.find('=')))] = word.substr(word.find('=') + 1);
        }
        const auto& state = fields["state"];
        auto& scheduler = cluster_.scheduler;
        if (const auto& name = fields["partitionname"]; !name.empty()) {
            if (!scheduler.partitions.contains(name)) {
                return failed("slurm_update error: Invalid partition name specified");
            }
            scheduler.partitions[name] = state;
            return printed("");
        }
        auto output = printed("");
        for (const auto& name : expand_hostlist(fields["nodename"])) {
            if (!scheduler.nodes.contains(name)) {
                return failed("slurm_update error: Invalid node name specified");
            }
            auto& node = scheduler.nodes.at(name);
            if (state == "DRAIN") {
                node.drained = true;
                cluster_.set_reason(node, fields["reason"], "root");
            } else if (fields.contains("nodeaddr")) { // no machine moves
                continue;
            } else if (state != "RESUME" && state != "UNDRAIN") {
                return unknown();
            } else if (node.invalid || (state == "RESUME" && !node.drained && !node.down)) {
                output = failed("slurm_update error: Invalid node state specified");
            } else {
                node.drained = false;
                node.down = node.down && state == "UNDRAIN";
                cluster_.set_reason(node, node.down ? node.reason : "", node.down ? node.reason_user : "");
                if (state == "UNDRAIN" && !node.registered && !node.down) { // the drain is lifted all the same
                    output = failed("slurm_update error: Invalid node state specified");
                }
            }
        }
        return output;
    }

    // Of the recorded lines, those that the configuration sets and the few that say more. The rest cost only time.
    Output show_config() {
        const auto& service = daemon();
        const auto& conf = *service.loaded.conf;
        static std::map<std::pair<const Release*, const Conf*>, std::string> known;
        auto& settings = known[{cluster_.release, &conf}];
        if (settings.empty()) {
            static const std::set<std::string> always{"authtype",      "plugindir",  "slurmctldport", "slurmdport",
                                                      "slurmdtimeout", "slurm_conf", "slurm_version"};
            for (const auto& [label, recorded] : recorded_settings(*cluster_.release)) {
                const auto key = lower(trim(label.substr(0, label.find('='))));
                if (conf.values.contains(key) || always.contains(key)) {
                    const auto& value = conf.values.contains(key) && key != "slurmuser" ? conf[key] : recorded;
                    const bool lacks_unit = recorded.ends_with(" sec") && !value.ends_with(" sec");
                    settings += label + value + (lacks_unit ? " sec\n" : "\n");
                }
            }
            for (std::size_t i = 0; i < conf.parsed.controllers.size(); ++i) {
                settings += fmt::format("SlurmctldHost[{}]        = {}\n", i, conf.parsed.controllers[i]);
            }
        }
        const auto ours = conf_->parsed.document.hash;
        const auto theirs = conf.parsed.document.hash;
        return printed(fmt::format(
            "Configuration data as of {}\nBOOT_TIME               = {}\nHASH_VAL                = {}\n{}",
            whole(cluster_.now), whole(service.boot_time),
            ours == theirs ? "Match" : fmt::format("Different Ours=0x{:x} Slurmctld=0x{:x}", ours, theirs), settings));
    }

    Output show_nodes() {
        std::string text;
        const auto asked = expand_hostlist(words_[3]);
        for (const auto& [name, node] : cluster_.scheduler.nodes) {
            if (!asked.empty() && !contains(asked, name)) {
                continue;
            }
            const bool busy = std::ranges::count(cluster_.jobs, name, &QueuedJob::node) > 0;
            const auto* base = node.down ? "DOWN" : busy ? "ALLOCATED" : node.registered ? "IDLE" : "UNKNOWN";
            text += fmt::format("NodeName={0} NodeAddr={0} NodeHostName={0}{1} State={2}{3}{4}{5} SlurmdStartTime={6}",
                                name, node.registered ? " Version=" + cluster_.release->version : "", base,
                                node.drained ? "+DRAIN" : "", node.invalid ? "+INVALID_REG" : "",
                                node.silent ? "+NOT_RESPONDING" : "",
                                node.registered ? std::to_string(whole(node.slurmd_started)) : "None");
            text += node.reason.empty()
                        ? "\n"
                        : fmt::format(" Reason={} [{}@{}]\n", node.reason, node.reason_user, whole(node.reason_time));
        }
        return text.empty() && !asked.empty() ? failed("Node " + words_[3] + " not found") : printed(text);
    }

    Output show_partitions() {
        std::string text;
        for (const auto& [name, state] : cluster_.scheduler.partitions) {
            text += fmt::format("PartitionName={} Nodes={} State={}\n", name,
                                fold_hostlist(daemon().loaded.conf->parsed.partition(name)->nodes), state);
        }
        return printed(text);
    }

    static std::string column(const QueuedJob& job, std::string_view name) {
        const std::array<std::pair<std::string_view, std::string>, 12> cells{
            {{"JobID", std::to_string(job.id)},
             {"JobArrayID", std::to_string(job.id)},
             {"TimeLimit", "10:00"},
             {"BatchFlag", "1"},
             {"State", job.node.empty() ? "PENDING" : "RUNNING"},
             {"UserName", "alice"},
             {"Partition", job.partition},
             {"NodeList", job.node},
             {"ReqNodes", job.required_node},
             {"ExcNodes", ""},
             {"OverSubscribe", "OK"},
             {"SubmitTime", std::to_string(whole(job.submitted))}}};
        const auto* found = std::ranges::find_if(cells, [&](const auto& cell) { return cell.first == name; });
        return found != cells.end() ? found->second : name.starts_with("tres") ? "N/A" : "(null)";
    }

    Output squeue() {
        const std::string_view format =
            has("--format=%i") ? "JobArrayID:0" : text_after(command_.argv.back(), "--Format=", "\n");
        const auto columns = split(format, ',');
        std::string text;
        for (const auto& job : cluster_.jobs) {
            for (const auto one : columns) {
                text += column(job, one.substr(0, one.find(':')));
                text += one.substr(one.find(':') + 2);
            }
            text += '\n';
        }
        return printed(text);
    }

    Cluster& cluster_;
    Machine& machine_;
    const Command& command_;
    double deadline_;
    Strings words_; // the arguments that are no options
    const Conf* conf_ = nullptr;
    Machine* controller_ = nullptr;
    Output refusal_;
    bool cut_off_ = false;
};

} // namespace

bool has_program(const Machine& machine, std::string_view name) {
    static const Strings everywhere{"munge", "unmunge", "scontrol", "squeue", "sacctmgr", "journalctl", "systemctl"};
    return contains(everywhere, name) || contains(copying_programs, name) ||
           (name == "mariadb" && machine[Program::slurmdbd].installed) ||
           std::ranges::any_of(machine.services,
                               [&](const Service& one) { return one.installed && one.name() == name; });
}

Output run_command(Cluster& cluster, Machine& machine, const Command& command) {
    return Client(cluster, machine, command).run();
}

} // namespace slurmwright::simulation
