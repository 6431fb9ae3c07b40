#include "cluster/apply/order.hpp"

#include "cluster/apply/controller_work.hpp"
#include "cluster/observe/records.hpp"

namespace slurmwright {

void take_steps(System& system, const Order& order, const OrderContext& context, OrderResult& result) {
    if (!order.controller.conf_path.empty()) {
        ControllerWork(system, order, context, result).take_steps();
        return;
    }
    HostWork work(system, order, context, result);
    for (const auto& step : order.steps) {
        work.take(step);
    }
    work.finish();
}

OrderResult take_order(System& system, const Order& order, const OrderContext& context) {
    OrderResult result{
        .outcome = {.host = context.host, .wave = order.wave, .halts = order.halts, .withdraw = order.after_success}};
    system.prefer_program_folder(order.run.bin_dir);
    try {
        const auto lock = lock_host(system, true);
        take_steps(system, order, context, result);
    } catch (const Failure& failure) {
        result.outcome.diagnostics = on_host(failure.diagnostics, context.host);
        result.outcome.withdraw = order.after_failure;
    }
    if (!result.waiting_for.empty()) { // without the lock, which another play may need to see that this one is at work
        system.sleep(std::clamp(context.waited / 4, Seconds(1), Seconds(5)));
    }
    return result;
}

Diagnostics on_host(Diagnostics diagnostics, const std::string& host) {
    for (auto& diagnostic : diagnostics) {
        diagnostic.hosts = diagnostic.hosts.empty() ? Strings{host} : diagnostic.hosts;
    }
    return diagnostics;
}

} // namespace slurmwright
