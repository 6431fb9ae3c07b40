#pragma once

#include "base/coerce.hpp"
#include "base/diagnostic.hpp"

#include <map>

namespace slurmwright {

// One map of the user's, such as a nodegroup. A key of the wrong type is reported and reads as absent.
class Entry {
public:
    // `subject` is put before each key in messages: "openhpc_" or "openhpc_nodegroups[0].".
    Entry(Json map, std::string subject, Findings& findings)
        : map_(std::move(map)), subject_(std::move(subject)), findings_(&findings) {}

    [[nodiscard]] const Json& operator[](std::string_view key) const { return member(map_, key); }
    [[nodiscard]] const Json& map() const { return map_; }
    [[nodiscard]] bool has(std::string_view key) const { return !(*this)[key].is_null(); }
    [[nodiscard]] std::string subject(std::string_view key) const { return subject_ + std::string(key); }
    [[nodiscard]] std::string subject() const { return subject_.substr(0, subject_.size() - 1); }
    [[nodiscard]] Findings& findings() const { return *findings_; }

    [[nodiscard]] std::string text(std::string_view key) const;
    // One word that can stand in Slurm's lists.
    [[nodiscard]] std::string name(std::string_view key, bool required = true) const;
    [[nodiscard]] Strings list(std::string_view key) const;
    // Names from a hostlist, or from a list of them.
    [[nodiscard]] Strings hostlist(std::string_view key) const;
    [[nodiscard]] bool flag(std::string_view key) const;
    [[nodiscard]] std::optional<double> positive(std::string_view key) const;
    [[nodiscard]] std::vector<Entry> entries(std::string_view key) const;

    void error(std::string_view key, std::string_view problem, std::string remedy = {}) const {
        findings_->error(subject(key), problem, std::move(remedy));
    }
    // Unknown keys are legal, since sites keep their own data here. One that is nearly ours draws a warning.
    void warn_of_misspellings(const Strings& known) const;

private:
    Json map_;
    std::string subject_;
    Findings* findings_;
};

// Whether the text can be an item of a hostlist or a comma list, as it stands.
bool is_plain_name(std::string_view text);

// Inventory groups by name.
using Inventory = std::map<std::string, Strings>;
Inventory read_inventory(const Json& groups, Findings& findings);

} // namespace slurmwright
