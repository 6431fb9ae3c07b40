#include "daemons/unit_options.hpp"

#include "slurm/grammar.hpp"
#include "system/files.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace slurmwright {
namespace {

constexpr std::string_view conf_server_option = "--conf-server";

std::string options_variable(const Unit& unit) {
    return boost::algorithm::to_upper_copy(unit.name) + "_OPTIONS";
}

// The last assignment of the variable in an environment file.
struct OptionsLine {
    std::string path = {};
    std::string text = {}; // of the whole file
    std::size_t start = 0;
    std::size_t length = 0; // of the value; 0 also where there is no assignment
    bool found = false;

    [[nodiscard]] std::string_view value() const { return std::string_view(text).substr(start, length); }
};

// A value goes on past the end of its line inside quotes, and after a backslash.
std::size_t end_of_value(std::string_view text, std::size_t place) {
    char quote = 0;
    for (; place < text.size() && (text[place] != '\n' || quote != 0); ++place) {
        if (text[place] == '\\' && quote != '\'') {
            ++place;
        } else if (text[place] == quote) {
            quote = 0;
        } else if (quote == 0 && (text[place] == '"' || text[place] == '\'')) {
            quote = text[place];
        }
    }
    return std::min(place, text.size());
}

OptionsLine find_options(System& system, const Unit& unit) {
    OptionsLine last;
    const auto variable = options_variable(unit);
    for (const auto& path : unit.environment_files) {
        const auto text = read_file(system, path).value_or("");
        for (const auto line : split(text, '\n')) {
            if (const auto equals = line.find('=');
                equals != std::string::npos && trim(line.substr(0, equals)) == variable) {
                const auto start = static_cast<std::size_t>(line.data() - text.data()) + equals + 1;
                last = {path, text, start, end_of_value(text, start) - start, true};
            }
        }
    }
    return last;
}

// The value without the quotes around it and without its line breaks.
std::string unquoted(std::string_view value) {
    value = trim(value);
    if (value.size() > 1 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'')) {
        value = value.substr(1, value.size() - 2);
    }
    return replace_all(std::string(value), "\\\n", "");
}

std::string usual_options_file(System& system, const Unit& unit) {
    auto usual = (system.stat("/etc/sysconfig").exists ? "/etc/sysconfig/" : "/etc/default/") + unit.name;
    return unit.environment_files.empty() || contains(unit.environment_files, usual) ? usual
                                                                                     : unit.environment_files.back();
}

void add_drop_in(System& system, const std::string& unit, const std::string& name, const std::string& body) {
    write_file(system, fmt::format("/etc/systemd/system/{}.service.d/{}.conf", unit, name), managed_header + body);
    system.systemctl({"daemon-reload"});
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

bool has_short_option(const Strings& arguments, char letter) {
    return std::ranges::any_of(arguments, [&](const std::string& word) {
        // What follows a letter that takes a value is that value.
        return word.starts_with('-') && contains(word.substr(1, word.find_first_of("-dfLnN", 1) - 1), {&letter, 1});
    });
}

Strings next_arguments(System& system, const Unit& unit) {
    auto arguments = unit.arguments;
    append(arguments, words(unquoted(find_options(system, unit).value()), " \t\n'\""));
    return arguments;
}

std::string with_conf_server(std::string_view options, const std::string& servers) {
    auto kept = unquoted(options);
    for (auto start = kept.find(conf_server_option); start != std::string::npos;
         start = kept.find(conf_server_option)) {
        const auto value = kept.find_first_not_of("= \t\n", start + conf_server_option.size());
        kept.erase(start, kept.find_first_not_of(blanks, kept.find_first_of(blanks, value)) - start);
    }
    // The site's own quotes stay, since they decide what its escapes mean.
    const char quote = trim(options).starts_with('"') || contains(kept, "'") ? '"' : '\'';
    const auto option = servers.empty() ? "" : fmt::format("{} {} ", conf_server_option, servers);
    return fmt::format("{0}{1}{0}", quote, trim(option + std::string(trim(kept))));
}

void set_conf_server(System& system, const Unit& unit, const std::string& servers) {
    auto line = find_options(system, unit);
    if (!line.found) {
        line.path = usual_options_file(system, unit);
        line.text = read_file(system, line.path).value_or("");
        line.text += (line.text.empty() || line.text.ends_with('\n') ? "" : "\n") + options_variable(unit) + "=\n";
        line.start = line.text.size() - 1;
    }
    const auto value = with_conf_server(line.value(), servers);
    write_file(system, line.path, line.text.replace(line.start, line.length, value));
    if (unit.environment_files.empty()) {
        add_drop_in(system, unit.name, "slurmwright-options", "[Service]\nEnvironmentFile=-" + line.path + "\n");
    }
}

bool demands_local_conf(System& system, const Unit& unit) {
    bool demands = false;
    for (const auto& path : unit.files) {
        for (const auto& line : words(read_file(system, path).value_or(""), "\n")) {
            if (line.starts_with("ConditionPathExists=")) {
                demands = line.ends_with(slurm_conf) || (demands && !line.ends_with('='));
            }
        }
    }
    return demands;
}

void allow_configless(System& system, const std::string& unit) {
    add_drop_in(system, unit, "slurmwright-configless", "[Unit]\nConditionPathExists=\n");
}

} // namespace slurmwright
