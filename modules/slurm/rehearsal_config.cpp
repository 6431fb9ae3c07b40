#include "slurm/rehearsal_config.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// No TCP connection can be made to loopback's broadcast address, and slurmctld learns so at once. A name that does not
// resolve would cost it seconds and take the node out of service, and a closed port would cost it a thread.
const std::string nowhere = "127.255.255.255";

bool names_a_program(const std::string& key) {
    static const Strings endings{"prog", "program", "prolog", "epilog", "logslurmctld", "script"};
    return std::ranges::any_of(endings, [&](const std::string& ending) { return key.ends_with(ending); });
}

class ConfRewriter {
public:
    ConfRewriter(const Config& config, const std::string& hostname, std::string do_nothing)
        : config_(config), do_nothing_(std::move(do_nothing)) {
        const auto& hosts = config.controllers;
        const auto host = contains(hosts, hostname) || hosts.empty() ? hostname : hosts[0];
        own_ = {{"SlurmctldHost", host + "(127.0.0.1)"},
                {"StateSaveLocation", rehearsal_state_folder},
                {"SlurmctldPidFile", rehearsal_state_folder + "/pid"},
                {"SlurmctldDebug", "info"},
                {"MailProg", do_nothing_},
                {"MessageTimeout", "100"},
                {"SlurmdTimeout", "0"},
                // Each branch that fails starts a thread for every node below it. One branch keeps them few at a time.
                {"TreeWidth", "1"},
                // Slurm takes the first of each. A job that it started here would fail, and look lost.
                {"SchedulerParameters", "sched_interval=-1,bf_interval=-1," + config.value("SchedulerParameters")}};
        dropped_ = {"controlmachine", "controladdr",   "backupcontroller",
                    "backupaddr",     "slurmctldaddr", "slurmctldlogfile",
                    "nodeaddr",       "bcastaddr",     "communicationparameters"};
        if (!config.value("SlurmSchedLogFile").empty()) { // SlurmSchedLogLevel demands one
            own_.push_back({"SlurmSchedLogFile", "/dev/null"});
        }
        if (config.has_flag("AuthAltTypes", "auth/jwt")) { // the real key may not be written yet
            own_.push_back({"AuthAltParameters", "jwt_key=" + rehearsal_jwt_key});
        }
        leave_out_plugins();
        for (const auto& pair : own_) {
            dropped_.push_back(lower(pair.key));
        }
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        for (const auto& pair : own_) {
            text += spell_line({pair}) + "\n";
        }
        for (const auto& line : config_.document.lines) {
            text += spell_line(rewritten(line)) + "\n";
        }
        return text;
    }

private:
    // Those that need a server, or that run the site's code for each job. Others stay, since one may be missing.
    void leave_out_plugins() {
        const auto is_any = [&](std::string_view key, const Strings& names) {
            return contains(names, split(lower(config_.value(key)), '/').back());
        };
        if (is_any("AccountingStorageType", {"slurmdbd", "mysql"})) {
            append(dropped_, {"accountingstoragetype", "accountingstorageenforce", "accountingstoragetres",
                              "accountingstorageexternalhost", "accountingstoreflags", "priorityweighttres",
                              "tresbillingweights", "tresweights", "qos", "allowqos", "denyqos"});
        }
        if (is_any("JobCompType", {"mysql", "elasticsearch", "kafka", "lua"})) {
            dropped_.emplace_back("jobcomptype");
        }
        own_.push_back(
            {"JobCompLoc", is_any("JobCompType", {"script"}) ? do_nothing_ : rehearsal_state_folder + "/completed"});
        if (is_any("BurstBufferType", {"lua", "datawarp"})) {
            dropped_.emplace_back("burstbuffertype");
        }
    }

    [[nodiscard]] Pairs rewritten(const Line& line) const {
        Pairs pairs;
        for (const auto& pair : line.pairs) {
            const auto key = lower(pair.key);
            if (contains(dropped_, key)) {
                continue;
            }
            pairs.push_back({pair.key, names_a_program(key) && !pair.value.empty() ? do_nothing_ : pair.value});
            if (key == "nodename" && !same_word(pair.value, "DEFAULT")) {
                pairs.push_back({"NodeAddr", join(Strings(expand_hostlist(pair.value).size(), nowhere), ",")});
            }
        }
        return pairs;
    }

    const Config& config_;
    std::string do_nothing_;
    Pairs own_;
    Strings dropped_;
};

} // namespace

std::string rehearsal_conf(const Config& config, const std::string& hostname, const std::string& do_nothing) {
    return ConfRewriter(config, hostname, do_nothing).text();
}

} // namespace slurmwright
