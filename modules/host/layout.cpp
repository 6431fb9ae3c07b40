#include "host/layout.hpp"

#include "host/this_host.hpp"
#include "plan/transition.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace slurmwright {
namespace {

std::string options_variable(const Unit& unit) {
    return boost::algorithm::to_upper_copy(unit.name) + "_OPTIONS=";
}

// The file that sets the daemon's options last, and the value.
std::pair<std::string, std::string> configured_options(const Unit& unit) {
    std::pair<std::string, std::string> found;
    for (const auto& path : unit.environment_files) {
        for (const auto& line : words(read_file(path).value_or(""), "\n")) {
            if (line.starts_with(options_variable(unit))) {
                found = {path, line.substr(line.find('=') + 1)};
            }
        }
    }
    return found;
}

// As systemd splits $NAME in ExecStart.
Strings next_arguments(const Unit& unit) {
    auto arguments = unit.arguments;
    append(arguments, words(configured_options(unit).second, " \t'\""));
    return arguments;
}

std::string options_file(const Unit& unit) {
    if (auto path = configured_options(unit).first; !path.empty()) {
        return path;
    }
    auto usual = (path_state("/etc/sysconfig").exists ? "/etc/sysconfig/" : "/etc/default/") + unit.name;
    return unit.environment_files.empty() || contains(unit.environment_files, usual) ? usual
                                                                                     : unit.environment_files.back();
}

void add_drop_in(const Unit& unit, const std::string& name, const std::string& body) {
    write_file(fmt::format("/etc/systemd/system/{}.service.d/{}.conf", unit.name, name), managed_header + body,
               "root:root", 0644);
    reload_units();
}

} // namespace

std::string option_value(const Strings& arguments, std::string_view name) {
    std::string value;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i] == name && i + 1 < arguments.size()) {
            value = arguments[i + 1];
        } else if (arguments[i].starts_with(std::string(name) + "=")) {
            value = arguments[i].substr(name.size() + 1);
        }
    }
    return value;
}

std::string configured_conf_server(const Unit& unit) {
    return option_value(next_arguments(unit), "--conf-server");
}

void set_conf_server(const Unit& unit, const std::string& servers) {
    const auto path = options_file(unit);
    const auto old = read_file(path).value_or("");
    const auto wanted = fmt::format("{}'--conf-server {}'", options_variable(unit), servers);
    Strings lines;
    for (const auto line : split(old, '\n')) {
        lines.emplace_back(trim(line).starts_with(options_variable(unit)) ? wanted : line);
    }
    if (lines.back().empty()) {
        lines.pop_back();
    }
    if (!contains(lines, wanted)) {
        lines.push_back(wanted);
    }
    write_file(path, join(lines, "\n") + "\n", "root:root", 0644);
    if (unit.environment_files.empty()) {
        add_drop_in(unit, "slurmwright-options", "[Service]\nEnvironmentFile=-" + path + "\n");
    }
}

bool demands_local_conf(const Unit& unit) {
    bool demands = false;
    for (const auto& path : unit.files) {
        for (const auto& line : words(read_file(path).value_or(""), "\n")) {
            if (line.starts_with("ConditionPathExists=")) {
                demands = line.ends_with(slurm_conf) || (demands && !line.ends_with('='));
            }
        }
    }
    return demands;
}

void allow_configless(const Unit& unit) {
    add_drop_in(unit, "slurmwright-configless", "[Unit]\nConditionPathExists=\n");
}

std::string conf_path_of(const Unit& unit, const std::string& fallback) {
    const auto arguments = unit.pid > 0 ? process_arguments(unit.pid) : next_arguments(unit);
    const bool fetches = unit.name == slurmd || unit.name == sackd;
    if (fetches && !option_value(arguments, "--conf-server").empty()) {
        return served_conf_path;
    }
    if (auto given = option_value(arguments, "-f"); !given.empty() && unit.name != munge) {
        return given;
    }
    // With no file, they find the controller through DNS.
    return fetches && !path_state(fallback, false).exists ? served_conf_path : fallback;
}

} // namespace slurmwright
