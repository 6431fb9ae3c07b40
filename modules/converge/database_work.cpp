#include "converge/database_work.hpp"

#include "host/this_host.hpp"
#include "plan/host_steps.hpp"
#include "plan/transition.hpp"

namespace slurmwright {

void converge_database(const Order& order, const OrderContext& context, OrderResult& result) {
    const auto path = config_path(order.run.conf_path, slurmdbd_conf);
    const auto previous = read_file(path);
    HostWork work(order.run, context, result);
    try {
        for (const auto& step : order.steps) {
            work.take(step);
        }
    } catch (Failure& failure) {
        const bool was_running = has_step(order.steps, Action::restart, slurmdbd);
        if (!was_running || !previous || read_file(path) == previous ||
            is_converting(read_unit(slurmdbd), {.conf_path = order.run.conf_path})) {
            throw;
        }
        auto& now = failure.diagnostics[0].now;
        try {
            write_file(path, *previous, "", 0);
            work.take({Action::restart, slurmdbd, "on its previous configuration"});
            now = "Rolled back: slurmdbd runs on its previous slurmdbd.conf again.";
        } catch (const Failure&) {
            now = "The previous slurmdbd.conf is back, but slurmdbd fails on that too.";
        }
        throw;
    }
}

} // namespace slurmwright
