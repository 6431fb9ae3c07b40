#pragma once

#include "system/system.hpp"

namespace slurmwright {

// A fresh login through the host's own sshd program and PAM files. That sshd listens nowhere: it serves one ssh client
// through a pipe, and takes only a key that is made for it, and removed with this object.
class TrialLogin {
public:
    struct Result {
        bool got_in = false;
        std::string said = {}; // by PAM, sshd and the client
    };

    explicit TrialLogin(System& system);
    TrialLogin(const TrialLogin&) = delete;
    TrialLogin& operator=(const TrialLogin&) = delete;
    ~TrialLogin();

    [[nodiscard]] Result as(const std::string& user) const;

private:
    void remove_files() const;

    System& system_;
    Output key_;
};

} // namespace slurmwright
