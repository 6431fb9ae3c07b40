#pragma once

#include "records.hpp"
#include "slurm_conf.hpp"

#include <array>
#include <limits>
#include <random>

// The whole simulated world is one value, so a deployed cluster is built once and copied for each run.
namespace slurmwright::simulation {

inline constexpr double never = std::numeric_limits<double>::infinity();
inline constexpr double booted_at = 1'800'000'000;

inline const std::string conf_folder = "/etc/slurm";
inline const std::string conf_file = "/etc/slurm/slurm.conf";
inline const std::string dbd_conf_file = "/etc/slurm/slurmdbd.conf";
inline const std::string key_file = "/etc/munge/munge.key";
inline const std::string served_folder = "/run/slurm/conf";

using Body = std::shared_ptr<const std::string>;
inline Body body_of(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
}

struct File {
    Body body = {}; // null for a folder
    std::string owner = "root:root";
    int mode = 0755;
    double modified = booted_at;
    bool torn = false; // its writer was interrupted

    [[nodiscard]] bool belongs_to(std::string_view user) const { return owner.substr(0, owner.find(':')) == user; }
};
using Disk = std::map<std::string, File>;

inline std::string parent_of(const std::string& path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}
inline bool is_within(const std::string& path, const std::string& folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

enum class Program { munged, slurmdbd, slurmctld, slurmd, sackd };
inline const std::array<std::string, 5> unit_names{"munge", "slurmdbd", "slurmctld", "slurmd", "sackd"};
inline constexpr std::array programs{Program::munged, Program::slurmdbd, Program::slurmctld, Program::slurmd,
                                     Program::sackd};

enum class Activity { stopped, starting, converting, serving, rereading, stopping };

// What a daemon read: its main file, and the others beside it by name.
struct Loaded {
    const Conf* conf = nullptr;
    std::shared_ptr<const std::map<std::string, Body>> others = {};
};

// A systemd unit and its process.
struct Service {
    Program program = Program::munged;
    bool installed = false;
    bool enabled = false;
    bool failed = false;
    bool skipped = false;
    bool stop_job = false;
    bool start_job = false; // waits for the stop
    bool needs_local_conf = false;
    Strings drop_ins = {}; // as of the last daemon-reload
    std::vector<double> recent_starts = {};
    int starts = 0;
    int rereads = 0;
    int pid = 0;
    int invocation = 0;
    double started_at = 0;
    double exited_at = 0;
    double kill_at = never; // systemd's own time limit on a start or a stop
    std::string ending = "exit status 0";

    Activity activity = Activity::stopped;
    double due = never; // of the next thing that the process does by itself
    bool waits = false; // for another daemon, and so does no work
    Strings arguments = {};
    int port = 0;
    double boot_time = 0;
    Loaded loaded = {};
    const Conf* started_on = nullptr;
    Loaded pushed = {};       // what a reconfigure is about to give it
    Body key = {};            // of munged
    bool registered = false;  // of slurmd
    bool forgotten = false;   // a controller has run without its node since it last registered
    std::string refusal = {}; // what the last reconfigure answered

    [[nodiscard]] const std::string& name() const { return unit_names.at(static_cast<std::size_t>(program)); }
    [[nodiscard]] bool alive() const { return activity != Activity::stopped; }
    [[nodiscard]] bool listens() const { return activity == Activity::serving || activity == Activity::rereading; }
    [[nodiscard]] std::string option(std::string_view name) const;
    void reset_failed() {
        failed = false;
        recent_starts.clear();
    }
};

struct JournalEntry {
    double time = 0;
    Program program = Program::munged;
    std::string_view text;
};

struct Machine {
    std::string name;
    Disk disk = {};
    bool mounted = false; // the shared volume
    std::array<Service, programs.size()> services = {};
    std::vector<JournalEntry> journal = {};
    int cores = 4;
    int memory_mb = 8000;

    Service& operator[](Program program) { return services.at(static_cast<std::size_t>(program)); }
    const Service& operator[](Program program) const { return services.at(static_cast<std::size_t>(program)); }
};

struct Volume {
    static inline const std::string mount_point = "/shared";

    Disk disk = {};
    bool squashes_root = false;
};

struct DatabaseServer {
    std::string password = "first password";
    int schema = 0; // 0 while it has no tables
    bool busy = false;
    bool backed_up = false; // by the site's command
    bool knows_cluster = false;
};

struct QueuedJob {
    int id = 0;
    std::string partition;
    std::string required_node = {};
    double duration = never;
    double submitted = 0;
    std::string node = {}; // empty while it is pending
    double ends = never;
    std::int64_t node_cores = 0;
    std::string spool = {}; // where its slurmd keeps it
};

struct NodeRecord {
    bool drained = false;
    bool down = false;
    bool invalid = false;
    bool silent = false;
    bool registered = false;
    std::string reason = {};
    std::string reason_user = {};
    double reason_time = 0;
    double slurmd_started = 0;
    double answered_at = 0;
};

// The memory of the slurmctld that is in charge.
struct Scheduler {
    std::string host = {}; // empty while none is
    std::map<std::string, NodeRecord> nodes = {};
    std::map<std::string, std::string> partitions = {};
    bool unsaved = false;
    double saved_at = 0;
    double last_seen = 0;    // by the backups
    double roll_call_at = 0; // until then, a new process does not ask nodes to register
};

// How many seconds the slow things take.
struct Pace {
    double reconfigure = 0.03;
    double saving = 0.02;
    double conversion = 12;
    double roll_call = 2;
};

class Cluster {
public:
    explicit Cluster(const Release& of) : release(&of) {}

    // A host with its packages installed, and nothing configured.
    Machine& add_machine(const std::string& name, const std::vector<Program>& installed);
    Machine* find(const std::string& name);
    Machine& operator[](const std::string& name) { return *find(name); }

    // Lets the daemons act for a time.
    void pass(double seconds);

    // Files, without any check of permissions.
    Disk& disk_of(Machine& machine, const std::string& path);
    File* file(Machine& machine, const std::string& path);
    const std::string& text(Machine& machine, const std::string& path);
    void put(Machine& machine, const std::string& path, File file); // with the folders above it
    void write(Machine& machine, const std::string& path, std::string content, const std::string& owner = "root:root",
               int mode = 0644);
    Strings names_in(Machine& machine, const std::string& folder);

    // systemd.cpp
    void start(Machine& machine, Service& service);
    void stop(Machine& machine, Service& service);
    void signal(Machine& machine, Service& service, std::string_view name);
    void reload_units(Machine& machine);
    Strings drop_ins(Machine& machine, const Service& service);
    [[nodiscard]] bool notifies(const Service& service) const;

    // daemons.cpp
    [[nodiscard]] static bool share_key(const Machine& one, const Machine& other);
    // The slurmdbd that a client on this machine reaches with this configuration.
    Machine* accounting_for(const Machine& client, const Conf& conf);
    void reread(Service& service, Loaded pushed = {});
    // The value that the process acts on, which a reconfigure does not always change.
    [[nodiscard]] const std::string& in_force(const Service& service, const std::string& key) const;

    // slurmctld.cpp
    Machine* in_charge() { return find(scheduler.host); }
    // Returns whether the controller took it.
    bool submit(QueuedJob job);
    void end_jobs();
    void take_over(Machine& machine);
    void set_reason(NodeRecord& node, std::string reason, std::string user);

    const Release* release;
    double now = booted_at + 1000;
    std::vector<Machine> machines;
    Volume volume;
    DatabaseServer database;
    Scheduler scheduler;
    Pace pace;
    std::vector<QueuedJob> jobs; // every job that was accepted and has not ended
    Strings harm;                // what must never happen, noted as it does
    std::minstd_rand random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a run must be repeatable
    int counter = 100;           // for pids, job ids and temporary names

private:
    void act(Machine& machine, Service& service);
    void log(Machine& machine, const Service& service, const std::string& record);
    void exit(Machine& machine, Service& service, const std::string& ending);
    void die(Machine& machine, Service& service, const std::string& record);
    void retry(Machine& machine, Service& service, const std::string& record, double seconds);
    void serve(Service& service, const Loaded& loaded, int port);
    Loaded read_configuration(Machine& machine, const std::string& folder);

    void start_munged(Machine& machine, Service& service);
    void start_slurmdbd(Machine& machine, Service& service);
    void start_node_daemon(Machine& machine, Service& service);
    void reread_node_daemon(Machine& machine, Service& service);
    void keep_served_files(Machine& machine, const Loaded& loaded);
    void register_node(Machine& machine, Service& service);
    Machine* controller_at(const Strings& hosts, int port);

    void start_slurmctld(Machine& machine, Service& service);
    void reread_slurmctld(Machine& machine, Service& service);
    void tend_slurmctld(Machine& machine, Service& service);
    std::string obstacle_to(Machine& machine, const Conf& conf);
    void save_state(Machine& machine, const Conf& conf);
    void restore_state(Machine& machine, const Conf& conf);
    void adopt(const Conf& conf);
    void ping_nodes(Machine& machine, const Conf& conf);
    void start_jobs(const Conf& conf);
    template <class Why>
    void lose_jobs(Why why) {
        std::erase_if(jobs, [&](const QueuedJob& job) {
            const std::string reason = why(job);
            if (!reason.empty()) {
                harm.push_back(fmt::format("job {} is lost: {}", job.id, reason));
            }
            return !reason.empty();
        });
    }
};

} // namespace slurmwright::simulation
