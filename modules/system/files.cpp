#include "system/files.hpp"

#include "base/diagnostic.hpp"
#include "base/encoding.hpp"

namespace slurmwright {

std::optional<std::string> read_file(System& system, const std::string& path, std::size_t most) {
    auto content = system.read(path, 0, std::max(most, most + 1));
    if (content && content->size() > most) {
        throw Failure(Diagnostic{
            .summary = fmt::format("Cannot read {} on {{hosts}}.", path), .cause = "File too large", .kind = "host"});
    }
    return content;
}

std::string read_tail(System& system, const std::string& path, std::size_t offset, std::size_t most) {
    try {
        const auto size = system.stat(path).size;
        // A file that has shrunk was rotated.
        const auto start = std::max(offset <= size ? offset : 0, size - std::min(size, most));
        return start < size ? system.read(path, start, most).value_or("") : "";
    } catch (const Failure&) {
        return ""; // a log is only evidence, and must not hide the failure that it was to explain
    }
}

PathState path_state(System& system, const std::string& path) {
    auto info = system.stat(path);
    if (info.exists && !info.folder && info.size <= largest_file) {
        const auto content = read_file(system, path);
        info.digest = content ? digest(*content) : "";
    }
    return std::move(static_cast<PathState&>(info));
}

StagedFile::StagedFile(System& system, std::string path, std::string_view content, const Access& access)
    : system_(&system), path_(std::move(path)) {
    if (const auto slash = path_.rfind('/'); slash != std::string::npos && slash > 0) {
        system.make_folder(path_.substr(0, slash), {});
    }
    temporary_ = system.stage(path_, content, access);
}

StagedFile::~StagedFile() {
    try {
        if (!temporary_.empty()) {
            system_->remove(temporary_);
        }
    } catch (...) { // NOLINT(bugprone-empty-catch): the next writer in this folder removes it
    }
}

void StagedFile::commit() {
    system_->rename(temporary_, path_);
    temporary_.clear();
}

void write_file(System& system, const std::string& path, std::string_view content, const Access& access) {
    const auto old = system.stat(path);
    if (!old.exists || old.link || old.size != content.size() || system.read(path, 0, old.size + 1) != content) {
        StagedFile(system, path, content, access).commit();
    } else if ((!access.owner.empty() && access.owner != old.owner) || (access.mode != 0 && access.mode != old.mode)) {
        system.set_access(path, access);
    }
}

Lock await_lock(System& system, const std::string& path, bool exclusive, Seconds patience) {
    for (const Stopwatch clock(system);; clock.pause()) {
        if (auto lock = system.try_lock(path, exclusive); lock || clock.elapsed() >= patience) {
            return lock;
        }
    }
}

bool is_within(const std::string& path, const std::string& folder) {
    const auto inner = words(path, "/");
    const auto outer = words(folder, "/");
    return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

} // namespace slurmwright
