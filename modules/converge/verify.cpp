#include "converge/verify.hpp"

#include "accounts/converge.hpp"
#include "converge/fence.hpp"
#include "diagnose/report.hpp"
#include "plan/absent_hosts.hpp"
#include "plan/account_steps.hpp"
#include "plan/holding.hpp"
#include "plan/host_steps.hpp"
#include "plan/recovery.hpp"
#include "slurm/hostlist.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

Strings without(Strings names, const Strings& sorted) {
    std::erase_if(names, [&](const std::string& name) { return std::ranges::binary_search(sorted, name); });
    return names;
}

class Verifier {
public:
    Verifier(const Order& order, const OrderContext& context, OrderResult& result)
        : order_(order), brief_(order.brief), context_(context), result_(result), tally_(context.earlier),
          diagnostics_(tally_.diagnostics) {}

    Verdict verify() {
        try {
            if (brief_.serve) {
                examine();
            }
        } catch (const Failure& failure) {
            halted_ = true;
            blame_controller(tally_.halted ? Diagnostics{} : failure.diagnostics);
        }
        return conclude();
    }

private:
    void examine() {
        auto record = load_cluster_record();
        const Config live(record.held, Config::Depth::settings);
        const SlurmClient client(this_host(), live);
        if (live.empty() || !client.reaches_controller()) {
            throw Failure(
                Diagnostic{.summary = "slurmctld on {hosts} stopped answering before the run could be verified.",
                           .remedy = "Run the play again: it starts slurmctld, or says why it cannot."});
        }
        const bool confirming = context_.wave == "confirm";
        const bool changed = !record.verified.empty() && record.verified != record.held;
        halted_ = tally_.halted;
        if (!confirming && !halted_ && changed && brief_.may_roll_back && tally_.broke_every_node()) {
            add_controller_log(diagnostics_, client.nodes(), order_.run.conf_path,
                               static_cast<double>(brief_.planned_at), context_.host);
            ControllerWork work(order_, context_, result_);
            now_ = work.roll_back(record.verified, true);
            halted_ = true;
            record = load_cluster_record();
        }
        if (!confirming && (tally_.halted || result_.outcome.rolled_back) && plan_recovery(Config(record.held))) {
            return;
        }
        if (!halted_ && !confirming) {
            push_if_proved();
        }
        await(SlurmClient(this_host(), Config(record.held, Config::Depth::settings)), record, confirming);
        if (!halted_ && !confirming) {
            update_accounts(live);
        }
    }

    // A failure here is the controller's alone: the nodes are as declared.
    void update_accounts(const Config& live) {
        const auto step = std::ranges::find(order_.steps, Action::converge_accounts, &Step::action);
        try {
            if (step != order_.steps.end() &&
                !converge_accounts(accounts_of(*step), live.value("ClusterName"), SlurmClient(this_host(), live), false)
                     .empty()) {
                result_.changed = true;
            }
        } catch (const Failure& failure) {
            blame_controller(failure.diagnostics);
        }
    }

    void blame_controller(const Diagnostics& diagnostics) {
        for (auto diagnostic : diagnostics) {
            diagnostic.hosts = {context_.host};
            diagnostics_.push_back(diagnostic);
        }
    }

    void push_if_proved() {
        if (has_step(order_.steps, Action::reconfigure) && !tally_.working.empty() && tally_.broken.empty()) {
            ControllerWork(order_, context_, result_).push();
        }
    }

    void await(const SlurmClient& client, ClusterRecord& record, bool confirming) {
        NodeWait wait{.required =
                          without(listed_hosts(brief_.play_nodes),
                                  confirming ? without(tally_.failed, sorted_unique(tally_.working)) : tally_.failed),
                      .wished = listed_hosts(brief_.responded),
                      .started_at = tally_.started_at,
                      .resume = true};
        if (halted_ || confirming || !tally_.broken.empty()) {
            // The run is red already. Nodes that it never reached, such as new ones, are no further news.
            wait.required = without(wait.required,
                                    without(sorted_unique(listed_hosts(brief_.starts)), sorted_unique(tally_.working)));
        }
        auto report = await_nodes(client, wait);
        record = load_cluster_record();
        result_.changed = result_.changed || !report.resumed.empty();
        append(wait.wished, without(record.fences.nodes, sorted_unique(tally_.failed)));
        wait.wished = sorted_unique(wait.wished);
        if (lift_fences(client, record)) {
            result_.changed = true;
            report = report.diagnostics.empty() ? await_nodes(client, wait) : report;
        }
        append(diagnostics_, report.diagnostics);
        late_ = report.diagnostics;
        if (now_.empty() && !confirming) {
            add_controller_log(diagnostics_, report.nodes, order_.run.conf_path, static_cast<double>(brief_.planned_at),
                               context_.host);
        }
        if (!report.silent.empty()) {
            spdlog::warn("{} answered the controller before this run, and has not since.",
                         fold_hostlist(report.silent));
        }
        if (halted_ || confirming) {
            return;
        }
        for (const auto& diagnostic : report.diagnostics) {
            append(tally_.failed, diagnostic.hosts);
        }
        const auto sound = without(listed_hosts(brief_.play_nodes), sorted_unique(tally_.failed));
        record.owed = without(record.owed, sorted_unique(tally_.broken.empty() ? sound : tally_.working));
        std::erase_if(record.owed, [&](const std::string& name) {
            return !report.nodes.contains(name) || has_paid(report.nodes.at(name), record.owed_since);
        });
        const bool proved = !tally_.working.empty() || (diagnostics_.empty() && (!brief_.untried || !sound.empty()));
        record.verified = proved ? record.held : record.verified;
        save_cluster_record(record);
    }

    // Returns whether any host has something to take back.
    bool plan_recovery(const Config& live) {
        auto by_host = recovery_steps(order_, tally_, live);
        if (by_host.empty()) {
            return false;
        }
        // Hosts that met no trouble have noted the failed configuration as a fact.
        for (const auto& host : without(listed_hosts(brief_.play), tally_.failed)) {
            by_host[host].push_back({Action::write_facts, facts_path, "it shows the running configuration"});
        }
        auto run = order_.run;
        run.expect(Holdings(live, newest_known));
        for (const auto& [steps, hosts] : fold_steps(by_host)) {
            recovery_.push_back({Wave::undo, hosts, {steps, run}});
        }
        auto confirm = order_;
        confirm.steps = {{Action::verify}};
        recovery_.push_back({Wave::confirm, {context_.host}, confirm});
        return true;
    }

    Verdict conclude() {
        // The confirm wave sees the verify wave's outcome, which holds the earlier diagnoses with their evidence.
        if (context_.wave == "confirm") {
            diagnostics_.clear();
            for (const auto* wave : {"verify", "undo"}) {
                for (const auto& outcome : context_.earlier) {
                    append(diagnostics_, outcome.wave == wave ? outcome.diagnostics : Diagnostics{});
                }
            }
            append(diagnostics_, late_);
        }
        Verdict verdict{.diagnostics = fold_diagnostics(diagnostics_), .recovery = recovery_};
        if (verdict.diagnostics.empty()) {
            return verdict;
        }
        auto& first = verdict.diagnostics[0];
        first.now = now_.empty() ? first.now : now_;
        auto reached = tally_.failed;
        append(reached, tally_.working);
        const auto skipped = without(listed_hosts(brief_.starts + "," + brief_.restarts), sorted_unique(reached));
        // A recovery may still restart them, so the confirm wave has the last word.
        if (first.affected.empty() && !skipped.empty() && recovery_.empty()) {
            first.affected = fmt::format("slurmd on {} was not started or restarted.", fold_hostlist(skipped));
        }
        const bool everyone = halted_ || context_.wave == "confirm";
        verdict.hosts =
            verdicts(verdict.diagnostics, tally_.unreachable, everyone ? listed_hosts(brief_.play) : skipped);
        return verdict;
    }

    const Order& order_;
    const ControllerBrief& brief_;
    const OrderContext& context_;
    OrderResult& result_;
    Tally tally_;
    Diagnostics diagnostics_;
    Diagnostics late_;
    std::vector<Assignment> recovery_;
    std::string now_;
    bool halted_ = false;
};

} // namespace

Verdict verify_cluster(const Order& order, const OrderContext& context, OrderResult& result) {
    return Verifier(order, context, result).verify();
}

} // namespace slurmwright
