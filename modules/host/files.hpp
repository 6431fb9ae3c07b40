#pragma once

#include "host/descriptor.hpp"
#include "plan/observation.hpp"

namespace slurmwright {

// Absent if there is no such regular file. A Failure if it cannot be read, or is larger than `most`.
std::optional<std::string> read_file(const std::string& path, std::size_t most = largest_config);
// The end of a file from `offset` on, for logs. Never fails.
std::string read_tail(const std::string& path, std::size_t offset, std::size_t most);
std::size_t file_size(const std::string& path);
// In seconds since the epoch; 0 if there is no such file.
double modified_at(const std::string& path);
PathState path_state(const std::string& path, bool with_digest = true);

// New content that waits beside its file. Stage several before committing any, and a full disk changes none.
class StagedFile {
public:
    // `owner` is "user:group", "user:" for the user's own group, or empty for that of the old file.
    // A `mode` of 0 is likewise the old file's.
    StagedFile(std::string path, std::string_view content, const std::string& owner, int mode);
    StagedFile(StagedFile&& other) noexcept
        : path_(std::move(other.path_)), temporary_(std::exchange(other.temporary_, {})), is_new_(other.is_new_) {}
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    StagedFile& operator=(StagedFile&&) = delete;
    ~StagedFile();

    // Replaces a symbolic link, and never writes through one.
    void commit();

private:
    void fill(std::string_view content, const std::string& owner, int mode);

    std::string path_;
    std::string temporary_;
    bool is_new_ = true;
};

// Mends only the owner and mode of a file that has this content, so that it does not look newer than its daemon.
void write_file(const std::string& path, std::string_view content, const std::string& owner, int mode);
void remove_file(const std::string& path);
// Renames it to NAME.unused, if it exists.
void set_aside(const std::string& path);
// With its parents. The mode applies to a new folder only; an empty owner leaves that alone.
void make_folder(const std::string& path, const std::string& owner, int mode);
void set_mode(const std::string& path, int mode);
// Files and folders, with their modes, all given to `owner`.
void copy_tree(const std::string& from, const std::string& to, const std::string& owner);

std::string random_bytes(std::size_t count);

} // namespace slurmwright
