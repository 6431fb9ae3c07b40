#pragma once

#include "base/path_state.hpp"
#include "base/text.hpp"

#include <chrono>
#include <functional>
#include <map>
#include <memory>

namespace slurmwright {

using Seconds = std::chrono::duration<double>;

// What is left empty stays as it is. A new file then belongs to the caller with mode 0644, and a new folder has 0755.
struct Access {
    std::string owner = {}; // "user:group", or "user:" for the user's own group
    int mode = 0;
    // Under SELinux a new file or folder gets the policy's label, which takes a command to look up. For thousands, this
    // gives each its folder's label instead.
    bool has_folders_label = false;
};

// A daemon that can reach and change nothing. It sees the host's files read-only, with /run, /tmp, /var/tmp and
// /var/log empty and its own, and has only a loopback network and its own processes.
struct SandboxPlan {
    Strings argv;
    std::map<std::string, std::string> environment = {};
    std::map<std::string, Access> folders = {};                       // made below /run
    std::map<std::string, std::pair<std::string, Access>> files = {}; // in place of the host's
    Strings hidden_files = {};
    Strings socket_folders = {}; // every other socket of the host is out of reach
};

// All of it ends with this object, or with this process.
class Sandbox {
public:
    Sandbox() = default;
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    virtual ~Sandbox() = default;

    [[nodiscard]] virtual int pid() const = 0;
    [[nodiscard]] virtual bool has_ended() const = 0;
    // All that the daemon has printed.
    [[nodiscard]] virtual std::string log() const = 0;
};

struct Command {
    // Stands, in `argv` and in the values of `environment`, for the path of `private_file`.
    static constexpr std::string_view private_path = "\x01private file\x01";

    Strings argv;
    Seconds limit = Seconds(30);
    std::string input = {};
    std::map<std::string, std::string> environment = {};
    std::function<bool()> give_up = {}; // asked while it runs
    std::string private_file = {};      // lives in memory with mode 0600, so it needs no disk and leaves no trace
    const Sandbox* sandbox = nullptr;   // where it runs, if not on the host itself
    std::string user = {};              // who runs it, where we are root
    // For data of any size, which never passes through this process. These programs end if it does.
    std::string input_file = {};  // in place of `input`. `user` need not be able to open it
    Strings piped_to = {};        // a second program, which reads what the first prints. Both must succeed
    std::string output_file = {}; // an existing file, which is emptied, takes the output and is synced
};

struct Output {
    static constexpr int not_found = 127;

    int status = not_found;
    bool timed_out = false;
    std::string out = {};
    std::string err = {};

    [[nodiscard]] bool ok() const { return status == 0; }
    // The gist of why it failed.
    [[nodiscard]] std::string complaint() const;
};

struct Process {
    bool exists = false;
    Strings arguments = {};
    bool program_replaced = false;
    bool frozen = false;         // by a signal or by its cgroup
    bool waits_for_disk = false; // in any of its threads
    double work = 0;             // seconds of CPU time and of waiting for disks
};

struct PathInfo : PathState {
    bool folder = false;
    std::size_t size = 0;
    double modified = 0; // seconds since the epoch
};

struct Unit {
    std::string name;
    bool loaded = false;
    bool masked = false;
    bool enabled = false;
    bool has_job = false; // a start or stop is queued or under way
    bool needs_reload = false;
    bool skipped = false;   // by an unmet condition
    std::string state = {}; // active, activating, failed...
    std::string sub_state = {};
    std::string ending = {};     // "exit status 1", "signal 9"
    std::string invocation = {}; // new with each start, and kept across a reconfigure
    int pid = 0;
    double started_at = 0; // seconds since the epoch
    double exited_at = 0;
    std::string program = {};
    Strings arguments = {}; // as the unit spells them
    Strings environment_files = {};
    Strings files = {}; // the unit and its drop-ins

    [[nodiscard]] bool running() const {
        return (state == "active" || state == "activating" || state == "reloading") && sub_state != "auto-restart";
    }
};

struct HttpAnswer {
    int status = 0;   // 0 if nothing answered
    std::string text; // the start of the body, or why nothing answered
};

struct Endpoint {
    std::string host;
    int port = 0;
};

// What became of an attempt to connect.
struct Knock {
    enum Result { open, refused, blocked, unresolved };

    Result result = unresolved;
    std::string address = {}; // numeric
    std::string said = {};    // by the kernel or the resolver

    // Whether the host itself has answered, if only to say that nothing listens there.
    [[nodiscard]] bool arrived() const { return result == open || result == refused; }
};

enum class Use { read, write, execute }; // to execute a folder is to pass through it

// Lifted when it is destroyed, or when its process ends.
using Lock = std::shared_ptr<void>;

// One host's clock, processes, files, units and network. Nothing else in the program touches them, so a simulated
// host can stand in. What cannot be found out or done throws a Failure: only what is known to be absent reads so.
class System {
public:
    System() = default;
    System(const System&) = default;
    System(System&&) = default;
    System& operator=(const System&) = default;
    System& operator=(System&&) = default;
    virtual ~System() = default;

    // In seconds since the epoch.
    virtual double now() = 0;
    // Never set back.
    virtual Seconds uptime() = 0;
    virtual void sleep(Seconds time) = 0;
    virtual std::string random_bytes(std::size_t count) = 0;

    // Runs an argument vector, never a shell. At its limit of time or of output, its whole process group is killed.
    virtual Output run(const Command& command) = 0;
    virtual std::unique_ptr<Sandbox> start_sandbox(const SandboxPlan& plan) = 0;
    // Also looks where sudo's PATH does not. Empty if there is no such program.
    virtual std::string find_program(const std::string& name) = 0;
    // Searched before PATH, for a Slurm that a site built.
    virtual void prefer_program_folder(const std::string& folder) = 0;
    virtual Process process(int pid) = 0;
    // Parts of that, for which a real host need not look at each thread and cgroup.
    virtual bool has_process(int pid) { return process(pid).exists; }
    virtual Strings arguments_of(int pid) { return process(pid).arguments; }
    // The arguments of every process.
    virtual std::vector<Strings> command_lines() = 0;
    // Absent if this host has no such user.
    virtual std::optional<std::int64_t> user_id(const std::string& name) = 0;

    // Without the digest.
    virtual PathInfo stat(const std::string& path) = 0;
    // Without symbolic links, as far as it exists and can be followed.
    virtual std::string real_path(const std::string& path) { return path; }
    // Up to `most` bytes from `offset`. Absent if there is no such regular file.
    virtual std::optional<std::string> read(const std::string& path, std::size_t offset, std::size_t most) = 0;
    // The names in a folder, sorted. None if there is no such folder.
    virtual Strings list(const std::string& folder) = 0;
    // Writes and syncs a new file beside `path`, under a name that no other writer has, and returns that name.
    // It has the old file's ACL, extended attributes and SELinux label.
    virtual std::string stage(const std::string& path, std::string_view content, const Access& access) = 0;
    // Atomic and synced. Replaces a symbolic link, and never writes through one.
    virtual void rename(const std::string& from, const std::string& to) = 0;
    // A file or an empty folder, if it exists.
    virtual void remove(const std::string& path) = 0;
    // With its parents. `access` applies to the last folder, and only if that is new.
    virtual void make_folder(const std::string& path, const Access& access) = 0;
    // An empty file with mode 0600, unless it exists. Processes that do this at once all get the same file.
    virtual void make_lock_file(const std::string& path);
    virtual void set_access(const std::string& path, const Access& access) = 0;
    // Of an existing file or folder. Null while another process has it.
    virtual Lock try_lock(const std::string& path, bool exclusive) = 0;
    virtual bool can_write(const std::string& user, const std::string& folder) = 0;
    // As the kernel sees it, with ACLs and the folders on the way. Only root can ask for another user than itself.
    virtual bool permits(const std::string& user, const std::string& path, Use use) = 0;
    // The bytes that users other than root can still write there. 0 once no file can be made.
    virtual std::size_t free_space(const std::string& folder) = 0;
    // NFS treats root as nobody. From now on, what root is refused in or at this folder is done as `user`.
    virtual void work_as(const std::string& user, const std::string& folder) = 0;

    virtual bool has_systemd() = 0;
    // By name, without ".service".
    virtual std::map<std::string, Unit> read_units(const Strings& names) = 0;
    // Such as {"start", "--no-block", "slurmd"}.
    virtual void systemctl(const Strings& arguments) = 0;
    // What the unit, or a process called `program`, logged since a moment, oldest first. Empty without a journal.
    virtual std::string read_journal(const std::string& unit, const std::string& program, double since) = 0;

    // Up to the first dot.
    virtual std::string hostname() = 0;
    // The numeric address that a name has on this host, as Slurm's logs show peers. Empty if it has none.
    virtual std::string address_of(const std::string& name) = 0;
    // Whether something there takes a TCP connection within a second.
    virtual bool accepts(const std::string& address, int port) = 0;
    // Tries them all at once, and hangs up before any program there sees a connection.
    virtual std::vector<Knock> knock(const std::vector<Endpoint>& endpoints) = 0;
    // The process that listens on a TCP port of this host, or 0.
    virtual int listener_on(int port) = 0;
    // One plain GET. `address` is HOST:PORT, and each header a whole line.
    virtual HttpAnswer http_get(const std::string& address, const std::string& path, const Strings& headers,
                                Seconds limit) = 0;
};

class Stopwatch {
public:
    explicit Stopwatch(System& system) : system_(&system), start_(system.uptime()) {}

    void restart() { start_ = system_->uptime(); }
    [[nodiscard]] Seconds elapsed() const { return system_->uptime() - start_; }
    [[nodiscard]] bool past(Seconds limit) const { return elapsed() > limit; }
    // Between two looks at a condition: short at first, so that a quick change is seen at once.
    void pause(Seconds longest = Seconds(0.25)) const {
        system_->sleep(std::clamp(elapsed() / 8, longest / 20, longest));
    }

private:
    System* system_;
    Seconds start_;
};

// Throws a Failure if the command does not succeed.
Output run_or_fail(System& system, const Command& command);

inline Unit read_unit(System& system, const std::string& name) {
    return system.read_units({name}).at(name);
}

} // namespace slurmwright
