#pragma once

#include "cluster/apply/host_work.hpp"

namespace slurmwright {

// Takes the steps of the primary controller, and keeps the cluster's record true at every moment.
class ControllerWork {
public:
    // Refuses a plan that was made from other files.
    ControllerWork(System& system, const Order& order, const OrderContext& context, OrderResult& result);

    void take_steps();

private:
    void look_ahead();
    void take(const Step& step);
    void guard();
    void start_previous();
    void write_config(const Steps& steps, bool will_load);
    void load(const Step& step);
    void note_loaded(bool from_disk);
    void note_partition_states();

    System& system_;
    const Order& order_;
    const ControllerChange& change_;
    const OrderContext& context_;
    OrderResult& result_;
    ControllerState state_;
    Files next_; // on disk once the plan's steps are taken
    HostWork host_;
};

} // namespace slurmwright
