#pragma once

#include "base/diagnostic.hpp"
#include "system/system.hpp"

namespace slurmwright {

enum class Type { str, path, boolean, integer, list, dict, raw };

// One row drives both validation and the page that ansible-doc shows.
struct Option {
    std::string name;
    Type type = Type::str;
    std::string description = {};
    Json fallback = {};
    bool required = false;
    Strings choices = {};
    Strings aliases = {};
    bool secret = false;
};
using Options = std::vector<Option>;

struct ReturnValue {
    std::string name;
    std::string type;
    std::string description;
    std::string returned = "success";
};

// One run of a module, with its options checked and coerced.
struct Call {
    System& system;
    Json options = Json::object();
    bool check_mode = false;
    bool diff = false;
    std::string host;   // the inventory name under the role, else the short host name
    std::string prefix; // of the user's variables, under the role
    bool for_role = false;
    std::string by; // "user@host" of who runs Ansible, for the history
    Findings findings;
    // What the module returns, also if it then throws. Under the role, "carry" is for the action plugin alone.
    Json result = {{"changed", false}};

    [[nodiscard]] bool has(const std::string& name) const { return options.contains(name); }
    [[nodiscard]] std::string text(const std::string& name) const { return options.value(name, ""); }
    [[nodiscard]] bool flag(const std::string& name) const { return options.value(name, false); }
    [[nodiscard]] std::int64_t number(const std::string& name) const { return options.value(name, std::int64_t{0}); }
    void add_diff(const std::string& path, const std::string& before, const std::string& after);
};

struct Module {
    std::string name;
    std::string summary;
    Strings description;
    Options options;
    std::vector<ReturnValue> returns;
    std::string examples; // YAML
    void (*run)(Call&) = nullptr;
};

// Checks `arguments` against the table, as Ansible does for its own modules. Reports every problem.
Json check_options(const Options& options, Json arguments, const std::string& prefix, Findings& findings);

// Ansible's JSON protocol, from the text of the arguments to the result. Never throws.
// `name` counts unless the arguments name a module themselves.
Json run_module(System& system, const std::vector<Module>& modules, std::string name, const std::string& arguments);

// DOCUMENTATION, EXAMPLES and RETURN, as a sidecar file holds them.
Json module_documentation(const Module& module);

inline constexpr std::size_t largest_arguments = std::size_t{64} << 20;

} // namespace slurmwright
