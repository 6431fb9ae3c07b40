#include "plan/order.hpp"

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
    for (const auto& [wave, hosts, order] : assignments) {
        // The second node goes early only if the first fails, and takes the same steps either way.
        for (const auto& step : wave == Wave::second_node ? std::span<const Step>() : std::span(order.steps)) {
            const auto [place, added] = places.emplace(std::tuple(wave, step.text(), step.reason), shown.size());
            if (added) {
                shown.push_back({wave, &step, {}});
            }
            append(shown[place->second].hosts, hosts);
        }
    }
    std::ranges::stable_sort(shown, {}, &ShownStep::wave);
    return shown;
}

} // namespace

std::string Step::text() const {
    static const std::map<Action, std::string> phrases{
        {Action::make_folder, "make the folder {}"},
        {Action::write, "write {}"},
        {Action::create_empty, "create {}"},
        {Action::set_aside, "rename {} to *.unused"},
        {Action::close_to_group, "take group write access from {}"},
        {Action::set_conf_server, "set --conf-server for {}"},
        {Action::allow_configless, "let {} start without a slurm.conf"},
        {Action::write_facts, "refresh {}"},
        {Action::enable, "enable {}"},
        {Action::disable, "disable {}"},
        {Action::start, "start {}"},
        {Action::restart, "restart {}"},
        {Action::stop, "stop {}"},
        {Action::await, "check {}"},
        {Action::record, "record what {} holds"},
        {Action::back_up, "back up the database of {}"},
        {Action::check_shared, "check that {} is shared"},
        {Action::start_previous, "start {} on its previous configuration"},
        {Action::guard, "keep jobs away from the change"},
        {Action::write_config, "write {}"},
        {Action::remove_config, "remove {}"},
        {Action::copy_state, "copy the controller's state to {}"},
        {Action::forget_cluster, "remove the cluster's name and id from {}"},
        {Action::mark_shared, "leave a mark in {}"},
        {Action::prepare_accounts, "declare the QOS and accounts that slurmctld will look for"},
        {Action::converge_accounts, "update QOS, accounts and users"},
        {Action::reconfigure, "reconfigure {}"},
        {Action::lift_fences, "resume what this role drained"},
        {Action::verify, "verify the cluster"}};
    return replace_all(lookup(phrases, action), "{}", subject);
}

std::map<Steps, Strings> fold_steps(const std::map<std::string, Steps>& by_host) {
    std::map<Steps, Strings> by_steps;
    for (const auto& [host, steps] : by_host) {
        by_steps[steps].push_back(host);
    }
    return by_steps;
}

Strings plan_lines(const std::vector<Assignment>& assignments) {
    Strings lines;
    for (const auto& [wave, step, hosts] : shown_steps(assignments)) {
        lines.push_back(fmt::format("{:>3}. {}: {}{}", lines.size() + 1, shortened(fold_hostlist(hosts)), step->text(),
                                    step->reason.empty() ? "" : " (" + step->reason + ")"));
    }
    return lines;
}

Json plan_steps(const std::vector<Assignment>& assignments) {
    Json steps = Json::array();
    for (const auto& [wave, step, hosts] : shown_steps(assignments)) {
        steps.push_back({{"wave", wave},
                         {"hosts", fold_hostlist(hosts)},
                         {"action", step->action},
                         {"subject", step->subject},
                         {"reason", step->reason}});
    }
    return steps;
}

Json plan_waves(const std::vector<Assignment>& assignments) {
    struct Row {
        std::string_view title;
        std::string_view kind; // the task file that runs it
    };
    static const std::map<Wave, Row> rows{{Wave::fence, {"Keep jobs away from the change", "one_host"}},
                                          {Wave::stop, {"Stop what must not meet the new controller", "each_host"}},
                                          {Wave::keys, {"Put keys and files in place", "each_host"}},
                                          {Wave::upgrade, {"Back up the database before it is converted", "upgrade"}},
                                          {Wave::database, {"Converge slurmdbd", "each_host"}},
                                          {Wave::controller, {"Converge the controller", "one_host"}},
                                          {Wave::backups, {"Converge the backup controllers", "each_host"}},
                                          {Wave::first_node, {"Try the change on one node", "one_host"}},
                                          {Wave::second_node, {"Try a second node, if the first failed", "one_host"}},
                                          {Wave::nodes, {"Converge the nodes", "each_host"}},
                                          {Wave::verify, {"Verify the cluster", "verify"}}};
    Json waves = Json::array();
    for (const auto& [wave, row] : rows) {
        if (const auto used = std::ranges::find(assignments, wave, &Assignment::wave); used != assignments.end()) {
            waves.push_back({{"name", wave},
                             {"title", row.title},
                             {"kind", row.kind},
                             {"host", row.kind == "each_host" ? "" : used->hosts.at(0)}});
        }
    }
    return waves;
}

} // namespace slurmwright
