#pragma once

#include "converge/host_work.hpp"

namespace slurmwright {

// The database wave. A slurmdbd.conf that breaks a working slurmdbd is rolled back before the Failure is thrown.
void converge_database(const Order& order, const OrderContext& context, OrderResult& result);

} // namespace slurmwright
