#pragma once

#include "base/diagnostic.hpp"

#include <utility>

namespace slurmwright {

class OsFailure : public Failure {
public:
    OsFailure(Diagnostic diagnostic, int error) : Failure(std::move(diagnostic)), number(error) {}

    int number;
};

// Throws an OsFailure that says "Cannot <action> <subject>", with errno as the cause.
[[noreturn]] void fail_with_errno(std::string_view action, std::string_view subject);

// Whether errno says that a path does not exist. Any other error leaves that unknown.
bool errno_means_absent();

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    // A file with mode 0600 that lives in memory, so that it needs no disk and leaves no trace.
    static Descriptor in_memory(std::string_view content);

    [[nodiscard]] int number() const { return number_; }
    [[nodiscard]] bool is_open() const { return number_ >= 0; }
    // A name under which our children can open it.
    [[nodiscard]] std::string path() const;
    [[nodiscard]] bool write(std::string_view bytes) const;
    // From the present position, up to `most` bytes. An error is a Failure that names `subject`.
    [[nodiscard]] std::string read(std::size_t most, std::string_view subject) const;

private:
    int number_;
};

} // namespace slurmwright
