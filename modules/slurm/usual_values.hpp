#pragma once

#include "slurm/config.hpp"

namespace slurmwright {

// `fields` in one spelling, less every value that Slurm would choose by itself. That leaves out more than
// canonical_fields() may, since the digests in the hosts' records are made from that.
Fields chosen_fields(Scope scope, const Fields& fields);

} // namespace slurmwright
