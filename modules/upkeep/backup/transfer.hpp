#pragma once

#include "system/system.hpp"

namespace slurmwright::recovery {

// A private folder on a host, where the state and the database wait on their way to or from the Ansible host. They
// travel in parts, so that neither side needs memory for the whole, and no other user needs to read them.
class Transfer {
public:
    static constexpr std::size_t part_size = std::size_t{4} << 20U;

    Transfer(System& system, std::string work_dir);

    [[nodiscard]] const std::string& work_dir() const { return work_dir_; }
    [[nodiscard]] std::string path(const std::string& member) const;
    // Makes the folder, and waits for what a killed play has left at work there.
    [[nodiscard]] Lock open() const;
    [[nodiscard]] std::string read_part(const std::string& member, std::size_t offset) const;
    void write_part(const std::string& member, std::size_t offset, std::string bytes) const;
    [[nodiscard]] std::string sha256(const std::string& member) const;
    void clear() const;

private:
    System* system_;
    std::string work_dir_;
    std::string folder_;
};

std::string sha256_of(System& system, std::string bytes);

} // namespace slurmwright::recovery
