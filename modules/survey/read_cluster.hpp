#pragma once

#include "survey/settings.hpp"
#include "system/system.hpp"

namespace slurmwright::survey {

// The facts that the controller and accounting hold and the site's jobs print, and when verifying, the checks that
// take jobs. `history` is from the record, if there is one. Only bad input is a Failure: all else is a row.
Survey survey_cluster(System& system, const Settings& settings, const std::optional<PastJobs>& history,
                      const Entry& options);

} // namespace slurmwright::survey
