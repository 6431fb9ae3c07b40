#pragma once

#include "daemons/config_files.hpp"
#include "daemons/installed.hpp"
#include "plan/observation.hpp"
#include "system/files.hpp"
#include "system/linux_system.hpp"

#include <filesystem>

// For the code that does not take a System yet.
namespace slurmwright {

inline LinuxSystem& this_host() {
    static LinuxSystem system;
    return system;
}

// clang-format off
inline double epoch_now() { return this_host().now(); }
inline std::int64_t epoch_seconds() { return static_cast<std::int64_t>(epoch_now()); }
inline Output run(const Command& command) { return this_host().run(command); }
inline Output run_or_fail(const Command& command) { return run_or_fail(this_host(), command); }
inline std::string find_program(const std::string& name) { return this_host().find_program(name); }
inline void prefer_program_folder(const std::string& folder) { this_host().prefer_program_folder(folder); }
inline std::optional<std::string> read_file(const std::string& path, std::size_t most = largest_file) { return read_file(this_host(), path, most); }
inline std::string read_tail(const std::string& path, std::size_t offset, std::size_t most) { return read_tail(this_host(), path, offset, most); }
inline std::size_t file_size(const std::string& path) { return this_host().stat(path).size; }
inline double modified_at(const std::string& path) { return this_host().stat(path).modified; }
inline PathState path_state(const std::string& path, bool with_digest = true) { return with_digest ? path_state(this_host(), path) : PathState(this_host().stat(path)); }
inline void write_file(const std::string& path, std::string_view content, const std::string& owner, int mode) { write_file(this_host(), path, content, {owner, mode}); }
inline void remove_file(const std::string& path) { this_host().remove(path); }
inline void set_aside(const std::string& path) { if (this_host().stat(path).exists) { this_host().rename(path, path + ".unused"); } }
inline void make_folder(const std::string& path, const std::string& owner, int mode) { this_host().make_folder(path, {owner, mode}); this_host().set_access(path, {owner}); }
inline void set_mode(const std::string& path, int mode) { this_host().set_access(path, {.mode = mode}); }
inline std::string random_bytes(std::size_t count) { return this_host().random_bytes(count); }
inline bool has_systemd() { return this_host().has_systemd(); }
inline std::map<std::string, Unit> read_units(const Strings& names) { return this_host().read_units(names); }
inline Unit read_unit(const std::string& name) { return read_unit(this_host(), name); }
inline void systemctl(const Strings& arguments) { this_host().systemctl(arguments); }
inline void reload_units() { systemctl({"daemon-reload"}); }
inline void enable_unit(const std::string& name, bool enabled) { systemctl({enabled ? "enable" : "disable", name}); }
inline std::string read_journal(const std::string& unit, double since) { return this_host().read_journal(unit, unit == munge ? "munged" : unit, since); }
inline Strings process_arguments(int pid) { return this_host().process(pid).arguments; }
inline bool process_exists(int pid) { return this_host().process(pid).exists; }
inline bool program_was_replaced(int pid) { return this_host().process(pid).program_replaced; }
inline double process_work(int pid) { return this_host().process(pid).work; }
inline std::string short_hostname() { return this_host().hostname(); }
inline std::string address_of(const std::string& name) { return this_host().address_of(name); }
inline HttpAnswer http_get(const std::string& address, const std::string& path, const Strings& headers, Seconds limit) { return this_host().http_get(address, path, headers, limit); }
inline std::optional<std::string> parser_complaint_here(const std::string& text) { return slurm_parser_complaint(this_host(), text); }
// clang-format on

// Files and folders, with their modes, all given to `owner`.
inline void copy_tree(const std::string& from, const std::string& to, const std::string& owner) {
    namespace fs = std::filesystem;
    constexpr std::size_t largest_state_file = std::size_t{4} << 30;
    make_folder(to, owner, 0755);
    for (auto entry = fs::recursive_directory_iterator(from); entry != fs::end(entry); ++entry) {
        const auto target = fs::path(to) / entry->path().lexically_relative(from);
        const auto mode = static_cast<int>(entry->symlink_status().permissions());
        if (entry->is_symlink() || fs::equivalent(entry->path(), to)) {
            entry.disable_recursion_pending();
        } else if (entry->is_directory()) {
            make_folder(target, owner, mode);
        } else if (const auto content = read_file(entry->path(), largest_state_file)) {
            write_file(target, *content, owner, mode);
        }
    }
}

} // namespace slurmwright
