#pragma once

#include "plan/host_identity.hpp"

namespace slurmwright {

// The files ssh_host_*_key with their public keys and certificates, each judged by ssh-keygen. Others are ignored.
KeyFolder read_key_folder(const std::string& folder, const std::string& host);

struct KeyFile {
    std::string path;
    std::string content;
    int mode = 0;
};

// What must be written for `folder` to hold these keys. Other keys there stay.
std::vector<KeyFile> key_files_to_write(const std::string& folder, const HostKeys& keys);
// A full disk changes none of them.
void write_key_files(const std::vector<KeyFile>& files);

struct KeptIdentity {
    Identity identity;
    std::string folder; // that `to_save` goes to
};

// Settles a host's identity with the store in `folder`, and saves there what it lacks.
KeptIdentity keep_identity(const std::string& folder, const std::string& server, const std::vector<KeyOffer>& offers,
                           bool shared, bool check_only);

} // namespace slurmwright
