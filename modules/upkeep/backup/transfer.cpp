#include "upkeep/backup/transfer.hpp"

#include "cluster/observe/records.hpp"
#include "daemons/copies.hpp"
#include "system/files.hpp"
#include "upkeep/backup/plan_format.hpp"

namespace slurmwright::recovery {

Transfer::Transfer(System& system, std::string work_dir)
    : system_(&system), work_dir_(std::move(work_dir)), folder_(work_dir_ + "/slurmwright-transfer") {}

std::string Transfer::path(const std::string& member) const {
    if (member != state_member && member != dump_member) {
        throw std::invalid_argument("a backup has no member " + shortened(member));
    }
    return folder_ + "/" + member;
}

Lock Transfer::open() const {
    constexpr int only_owner = 0700;
    system_->make_folder(work_dir_, {.mode = only_owner});
    system_->make_folder(folder_, {.mode = only_owner});
    if (const auto found = system_->stat(folder_); found.mode != only_owner || !found.ids.starts_with("0:")) {
        throw Failure(Diagnostic{.summary = fmt::format("Refused: {} on {{hosts}} is not root's alone.", folder_),
                                 .cause = fmt::format("it has owner {} and mode {:04o}", found.owner, found.mode),
                                 .remedy = "Remove it, or choose a work folder on a local disk.",
                                 .kind = "refused"});
    }
    return await_lock(*system_, folder_, true, copy_limit);
}

std::string Transfer::read_part(const std::string& member, std::size_t offset) const {
    auto bytes = system_->read(path(member), offset, part_size);
    if (!bytes) {
        throw Failure(Diagnostic{.summary = fmt::format("{} on {{hosts}} is gone.", path(member)),
                                 .cause = "another backup or restore has removed it",
                                 .remedy = "Run one at a time."});
    }
    return std::move(*bytes);
}

void Transfer::write_part(const std::string& member, std::size_t offset, std::string bytes) const {
    const auto lock = open();
    if (offset == 0) {
        write_file(*system_, path(member), bytes, {.mode = 0600});
        return;
    }
    run_or_fail(*system_, {.argv = {"dd", "of=" + path(member), "bs=1M", fmt::format("seek={}", offset),
                                    "oflag=seek_bytes", "conv=notrunc,nocreat", "status=none"},
                           .limit = copy_limit,
                           .input = std::move(bytes)});
}

std::string Transfer::sha256(const std::string& member) const {
    return words(run_or_fail(*system_, {.argv = {"sha256sum"}, .limit = copy_limit, .input_file = path(member)}).out)
        .at(0);
}

void Transfer::clear() const {
    if (!system_->stat(folder_).exists) {
        return;
    }
    const auto lock = open();
    for (const auto& name : system_->list(folder_)) {
        system_->remove(folder_ + "/" + name);
    }
    system_->remove(folder_);
}

std::string sha256_of(System& system, std::string bytes) {
    return words(run_or_fail(system, {.argv = {"sha256sum"}, .input = std::move(bytes)}).out).at(0);
}

} // namespace slurmwright::recovery
