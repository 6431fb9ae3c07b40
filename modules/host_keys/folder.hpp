#pragma once

#include "host_keys/identity.hpp"
#include "system/system.hpp"

namespace slurmwright {

// The files ssh_host_*_key with their public keys and certificates, each judged by ssh-keygen. Others are ignored.
KeyFolder read_key_folder(System& system, const std::string& folder, const std::string& host);

struct KeyFile {
    std::string path;
    std::string content;
    int mode = 0;
};

// What must be written for `folder` to hold these keys. Other keys there stay.
std::vector<KeyFile> key_files_to_write(System& system, const std::string& folder, const HostKeys& keys);
// A full disk changes none of them.
void write_key_files(System& system, const std::vector<KeyFile>& files);

} // namespace slurmwright
