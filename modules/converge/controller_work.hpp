#pragma once

#include "converge/host_work.hpp"
#include "converge/observe.hpp"

namespace slurmwright {

// Carries out the controller's steps, under the host's lock, keeping the record true at every moment.
class ControllerWork {
public:
    ControllerWork(const Order& order, const OrderContext& context, OrderResult& result);

    // The fence and controller waves. A change that breaks slurmctld is rolled back before the Failure is thrown.
    void converge();
    // Makes `files` live again, if that loses no job. Returns what is the case now, in words.
    std::string roll_back(const Files& files, bool push);
    // Passes the configuration that slurmctld holds to the nodes.
    void push() { take({Action::reconfigure, slurmctld, "to pass the configuration on"}); }

private:
    void refresh(bool with_nodes = true);
    void check_basis() const;
    void take_all(const Steps& steps);
    void take(const Step& step);
    void start_previous();
    void write_configs(const Steps& steps);
    void note_loaded();
    void restore_partition_states(const Config& before, const PartitionStates& live) const;

    const Order& order_;
    const OrderContext& context_;
    OrderResult& result_;
    HostWork host_;
    ControllerState state_;
    Files next_;
    bool touched_ = false; // files or slurmctld are no longer as we found them
    bool rolled_back_ = false;
};

} // namespace slurmwright
