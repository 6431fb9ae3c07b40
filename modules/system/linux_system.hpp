#pragma once

#include "system/descriptor.hpp"
#include "system/system.hpp"

#include <set>

namespace slurmwright {

// The host that this program runs on.
class LinuxSystem : public System {
public:
    static constexpr std::size_t largest_output = std::size_t{256} << 20;

    double now() override;
    Seconds uptime() override;
    void sleep(Seconds time) override;
    std::string random_bytes(std::size_t count) override;

    Output run(const Command& command) override;
    std::unique_ptr<Sandbox> start_sandbox(const SandboxPlan& plan) override;
    std::string find_program(const std::string& name) override;
    void prefer_program_folder(const std::string& folder) override;
    Process process(int pid) override;
    bool has_process(int pid) override;
    Strings arguments_of(int pid) override;
    std::vector<Strings> command_lines() override;
    std::optional<std::int64_t> user_id(const std::string& name) override;

    PathInfo stat(const std::string& path) override;
    std::optional<std::string> read(const std::string& path, std::size_t offset, std::size_t most) override;
    Strings list(const std::string& folder) override;
    std::string stage(const std::string& path, std::string_view content, const Access& access) override;
    void rename(const std::string& from, const std::string& to) override;
    void remove(const std::string& path) override;
    void make_folder(const std::string& path, const Access& access) override;
    void make_lock_file(const std::string& path) override;
    void set_access(const std::string& path, const Access& access) override;
    Lock try_lock(const std::string& path, bool exclusive) override;
    bool can_write(const std::string& user, const std::string& folder) override;
    bool permits(const std::string& user, const std::string& path, Use use) override;
    std::size_t free_space(const std::string& folder) override;
    void work_as(const std::string& user, const std::string& folder) override;

    bool has_systemd() override;
    std::map<std::string, Unit> read_units(const Strings& names) override;
    void systemctl(const Strings& arguments) override;
    std::string read_journal(const std::string& unit, const std::string& program, double since) override;

    std::string real_path(const std::string& path) override;
    std::string hostname() override;
    std::string address_of(const std::string& name) override;
    bool accepts(const std::string& address, int port) override;
    std::vector<Knock> knock(const std::vector<Endpoint>& endpoints) override;
    int listener_on(int port) override;
    HttpAnswer http_get(const std::string& address, const std::string& path, const Strings& headers,
                        Seconds limit) override;

private:
    // Does `work`. If root is refused and work_as names a user for one of the paths, does it again as that user.
    void attempt(const Strings& paths, const std::function<void(bool as_user)>& work) const;
    // Empty without SELinux, and where its policy names none.
    std::string label_for_new(const std::string& path, bool is_folder, const Access& access);
    std::string label_for_replacement(const std::string& path, const Access& access);

    Strings program_folders_;
    std::map<std::string, std::string> users_by_folder_;
    std::map<std::string, Descriptor> staged_; // a file's lock tells other writers that this one lives
    std::set<std::string> cleaned_folders_;
};

} // namespace slurmwright
