#include "cluster/plan/waves.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

struct ShownStep {
    Wave wave;
    const Step* step;
    Strings hosts;
};

// Equal steps of one wave become one, in the order in which the first host takes them.
std::vector<ShownStep> shown_steps(const std::vector<Assignment>& assignments) {
    std::vector<ShownStep> shown;
    std::map<std::tuple<Wave, std::string, std::string>, std::size_t> places;
    for (const auto& [hosts, order] : assignments) {
        // The second node goes early only if the first fails, and takes the same steps either way.
        if (order.wave == Wave::second_node) {
            continue;
        }
        for (const auto& step : order.steps) {
            const auto [place, added] = places.emplace(std::tuple(order.wave, step.text(), step.reason), shown.size());
            if (added) {
                shown.push_back({order.wave, &step, {}});
            }
            append(shown[place->second].hosts, hosts);
        }
    }
    return shown;
}

} // namespace

WaveTask task_for(Wave wave, const std::string& host) {
    struct Row {
        const char* title;
        const char* kind;
        bool on_one_host = false;
    };
    static const std::map<Wave, Row> rows{
        {Wave::observe, {"Observe the hosts again, to go back", "observe"}},
        {Wave::plan, {"Plan again", "plan", true}},
        {Wave::preview, {"Show what would change on each host", "preview"}},
        {Wave::check, {"Check the hosts before anything changes", "each_host"}},
        {Wave::fence, {"Keep jobs away from the change", "one_host", true}},
        {Wave::stop, {"Stop what must not meet the new controller", "each_host"}},
        {Wave::keys, {"Put keys and files in place", "each_host"}},
        {Wave::upgrade, {"Find out whether slurmdbd will convert the database", "each_host"}},
        {Wave::backup, {"Back up the database", "backup"}},
        {Wave::after_backup, {"Refuse to convert without a backup", "after_backup"}},
        {Wave::state_backup, {"Back up the controller's state", "one_host", true}},
        {Wave::stop_backups, {"Stop the backup controllers", "each_host"}},
        {Wave::stop_controller, {"Stop the controller, whose packages come with those of slurmdbd", "one_host", true}},
        {Wave::database_packages, {"Install the new packages for slurmdbd", "each_host"}},
        {Wave::database, {"Converge slurmdbd", "each_host"}},
        {Wave::controller, {"Converge the controller", "one_host", true}},
        {Wave::backups, {"Converge the backup controllers", "each_host"}},
        {Wave::first_node, {"Try the change on one node", "one_host", true}},
        {Wave::second_node, {"Try a second node, if the first failed", "one_host", true}},
        {Wave::nodes, {"Converge the nodes", "each_host"}},
        {Wave::clients, {"Upgrade the clients, and check every host", "each_host"}},
        {Wave::verify, {"Verify the cluster", "verify", true}},
        {Wave::report, {"Fail the hosts that are not as declared", "report"}}};
    const auto& row = rows.at(wave);
    return {wave, row.title, row.kind, row.on_one_host ? host : ""};
}

std::vector<WaveTask> tasks_for(const std::vector<Assignment>& assignments) {
    std::vector<WaveTask> tasks;
    for (const auto& [hosts, order] : assignments) {
        if (tasks.empty() || tasks.back().name != order.wave) {
            tasks.push_back(task_for(order.wave, hosts.at(0)));
        }
    }
    return tasks;
}

std::string step_line(std::string_view hosts, std::string_view text, const std::string& reason) {
    return fmt::format("{}: {}{}", hosts, text, reason.empty() ? "" : " (" + reason + ")");
}

std::string step_line(const Json& step) {
    return step_line(shortened(step.value("hosts", ""), 80), step.value("text", ""), step.value("reason", ""));
}

Strings plan_lines(const std::vector<Assignment>& assignments) {
    Strings lines;
    for (const auto& [wave, step, hosts] : shown_steps(assignments)) {
        lines.push_back(fmt::format("{:>3}. {}", lines.size() + 1,
                                    step_line(shortened(fold_hostlist(hosts)), step->text(), step->reason)));
    }
    return lines;
}

Json plan_steps(const std::vector<Assignment>& assignments) {
    Json steps = Json::array();
    for (const auto& [wave, step, hosts] : shown_steps(assignments)) {
        steps.push_back({{"wave", wave},
                         {"hosts", fold_hostlist(hosts)},
                         {"action", step->name()},
                         {"subject", step->subject()},
                         {"text", step->text()},
                         {"reason", step->reason}});
    }
    return steps;
}

} // namespace slurmwright
