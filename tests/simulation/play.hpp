#pragma once

#include "cluster/run.hpp"
#include "faults.hpp"
#include "site.hpp"

#include <deque>

namespace slurmwright::simulation {

// What a play is asked to do, and where.
struct Reach {
    Strings limit = {};
    std::string purpose = "converge";
};

// A site's variables as the modules read them. Reading them touches no host, so it is done once for many plays.
struct Declared {
    Declared(Site of, const Release& release, const Reach& reach = {});

    Site site;
    Strings hosts; // of the play
    std::map<std::string, ObserveRequest> observing;
    std::map<std::string, Request> requests; // by the controller that plans
};

// The site's command for the accounting database.
enum class Backup { none, works, fails };

struct PlayOptions {
    Backup backup = Backup::none;
    bool through_json = false; // whatever Ansible would carry is written and read again
};

// What the user is told.
struct Report {
    bool killed = false;
    Diagnostics diagnostics = {};
    Strings verdicts = {};
    Strings changes = {}; // the steps of its plans that change something

    [[nodiscard]] bool green() const { return !killed && diagnostics.empty() && verdicts.empty(); }
    [[nodiscard]] bool refused() const { return says("[refused]") || says("[superseded]"); }
    [[nodiscard]] bool says(std::string_view phrase) const { return contains(text(), phrase); }
    [[nodiscard]] std::string text() const;
};

// Does what the role's tasks and plugins/plugin_utils/stages.py do, one module call at a time.
class Play {
public:
    Play(Cluster& cluster, const Declared& declared, PlayOptions options, Circumstances& circumstances);

    // Makes the next call. Returns whether there was one.
    bool step();
    Report finish();
    [[nodiscard]] bool done() const { return tasks_.empty(); }
    [[nodiscard]] bool waits_for_jobs() const { return draining_since_ > 0; }

private:
    using Task = std::function<void()>;

    // Absent if the module gave no answer, and then `lost` says why.
    template <class Module>
    auto call(const std::string& host, Outcome& lost, Module module)
        -> std::optional<decltype(module(std::declval<System&>()))>;
    template <class Value>
    Value carried(Value value) const;

    void observe(const std::string& host, bool again);
    void plan(const std::string& host, bool first = false);
    void follow(const Round& round);
    void take(Wave wave, const std::string& host);
    void back_up();
    void verify(const std::string& host);
    void fail_everyone(const Outcome& lost);

    Cluster& cluster_;
    const Declared& declared_;
    PlayOptions options_;
    Circumstances& circumstances_;
    std::deque<Task> tasks_;
    Report report_;

    Strings unreachable_;
    PlanInput input_;
    std::map<std::string, HostNote> notes_;
    std::map<Wave, std::map<std::string, Order>> orders_;
    Outcomes outcomes_;
    RunState state_;
    Json facts_;
    bool backs_up_ = false;
    BackupResult backup_;
    double draining_since_ = 0;
};

} // namespace slurmwright::simulation
