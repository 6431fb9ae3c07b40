#include "converge/database_work.hpp"
#include "converge/verify.hpp"
#include "diagnose/report.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void verify(Call& call, const Order& order, const OrderContext& context, OrderResult& result) {
    const auto verdict = verify_cluster(order, context, result);
    result.outcome.diagnostics = verdict.diagnostics;
    call.result["carry"]["assignments"] = verdict.recovery;
    call.result["carry"]["verdicts"] = verdict.hosts;
    call.result["trouble"] = !verdict.diagnostics.empty();
    if (!verdict.diagnostics.empty() && verdict.recovery.empty()) {
        call.result["diagnosis"] = verdict.diagnostics;
        call.result["report"] = report_lines(verdict.diagnostics);
    }
}

void take_order(Call& call, const Order& order, const OrderContext& context, OrderResult& result) {
    const HostLock lock(HostLock::Purpose::write);
    if (context.wave == "verify" || context.wave == "confirm") {
        verify(call, order, context, result);
    } else if (context.wave == "fence" || context.wave == "controller") {
        ControllerWork(order, context, result).converge();
    } else {
        accept_generation(order.run.generation);
        if (context.wave == "database") {
            converge_database(order, context, result);
            return;
        }
        HostWork work(order.run, context, result);
        for (const auto& step : order.steps) {
            work.take(step);
        }
    }
}

void run_slurm_apply(Call& call) {
    const auto order = call.options["order"].get<Order>();
    const auto note = call.options.value("note", Json::object());
    const OrderContext context{.host = call.host,
                               .wave = call.text("wave"),
                               .facts = call.options.value("facts", Json()),
                               .slurmd_pid = note.value("slurmd_pid", 0),
                               .observed_at = note.value("observed_at", 0.0),
                               .waited = Seconds(call.number("waited")),
                               .earlier = call.options.value("earlier", Json::array()).get<std::vector<Outcome>>()};
    OrderResult result{.outcome = {.host = call.host, .wave = context.wave}};
    const bool judges = context.wave == "verify" || context.wave == "confirm" || context.wave == "undo";
    if (call.check_mode || (!judges && std::ranges::any_of(context.earlier, &Outcome::failed))) {
        call.result["skipped"] = true;
        call.result["carry"]["withdraw"] = order.after_failure;
        return;
    }
    prefer_program_folder(order.run.bin_dir);
    const auto hand_over = [&](const std::vector<Withdrawal>& withdrawals) {
        call.result["changed"] = result.changed;
        auto& carry = call.result["carry"];
        carry["outcome"] = result.outcome;
        carry["withdraw"] = withdrawals;
        carry["facts"] = result.facts;
        carry["wrote_facts"] = result.wrote_facts;
        carry["waiting_for"] = result.waiting_for;
    };
    try {
        take_order(call, order, context, result);
    } catch (...) {
        hand_over(order.after_failure);
        throw;
    }
    hand_over(order.after_success);
}

} // namespace

Module slurm_apply_module() {
    return {
        "slurm_apply",
        "Carry out one host's part of a plan, for the role openhpc",
        {"The role calls this once for each host in each wave. It is not meant for playbooks, and its options may "
         "change between releases."},
        {{.name = "wave", .description = "The wave.", .required = true},
         {.name = "order", .type = Type::dict, .description = "The host's steps.", .required = true, .secret = true},
         {"earlier", Type::list, "What became of earlier waves."},
         {"facts", Type::dict, "The controller's running configuration."},
         {"note", Type::dict, "What the host noted when it was observed."},
         {"waited", Type::integer, "Seconds that a drain has taken so far."}},
        {{"trouble", "bool", "Whether any host failed.", "in the verify wave"}},
        R"(- name: Use the role, which plans and then calls this module
  ansible.builtin.import_role:
    name: slurmwright.hpc.openhpc
)",
        run_slurm_apply};
}

} // namespace slurmwright
