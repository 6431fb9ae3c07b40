#pragma once

#include "base/json.hpp"

namespace slurmwright {

// The records of format 1, as format 2 spells them.
Json host_record_from_format_1(Json record);
Json cluster_record_from_format_1(Json record);

} // namespace slurmwright
