#pragma once

#include "diagnose/survey_settings.hpp"

namespace slurmwright::survey {

// This host's facts and, when verifying, its checks. `verify_began` is on this host's clock.
Survey survey_host(const Settings& settings, const std::string& host, double verify_began);

// The part of it that reads the logs.
Rows check_logs(const Settings& settings, const std::string& host, double verify_began);

} // namespace slurmwright::survey
