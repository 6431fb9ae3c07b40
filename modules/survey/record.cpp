#include "survey/record.hpp"

#include "base/coerce.hpp"
#include "base/diagnostic.hpp"
#include "slurm/hostlist.hpp"

#include <map>
#include <set>

namespace slurmwright::survey {
namespace {

const std::string record_kind = "slurmwright snapshot";

// By topic, then by host. The cluster's own facts are under the empty name.
using FactIndex = std::map<std::string, std::map<std::string, const Fact*>>;

FactIndex index_of(const Facts& facts) {
    FactIndex index;
    for (const auto& fact : facts) {
        for (const auto& host : fact.hosts.empty() ? Strings{""} : fact.hosts) {
            index[fact.topic][host] = &fact;
        }
    }
    return index;
}

bool is_about_nodes(const std::string& topic) {
    return topic.starts_with("node ");
}

// Short, and the same on hosts whose values differ by nature.
std::string gist(const Fact& fact) {
    static const std::map<std::string, std::string> counted{
        {"modules", "module"}, {"host keys", "key"}, {"repositories", "source"}};
    constexpr std::size_t longest = 100;
    if (fact.values.empty()) {
        return "none";
    }
    if (counted.contains(fact.topic)) {
        return count_of(fact.values.size(), counted.at(fact.topic));
    }
    if (fact.topic.starts_with("command ") || fact.topic.starts_with("job ")) {
        const auto more = fact.values.size() - 1;
        return shortened(fact.values[0], longest) + (more > 0 ? fmt::format(" (and {})", count_of(more, "line")) : "");
    }
    if (fact.topic.starts_with("partition ")) {
        return join({fact.values.begin(), fact.values.begin() + std::min<std::ptrdiff_t>(2, std::ssize(fact.values))},
                    ", ");
    }
    return shortened(join(fact.values, ", "), longest);
}

// In the order of `values`, with repeats counted.
Strings without(const Strings& values, const Strings& others) {
    std::multiset<std::string_view> left(others.begin(), others.end());
    Strings rest;
    for (const auto& value : values) {
        if (const auto found = left.find(value); found != left.end()) {
            left.erase(found);
        } else {
            rest.push_back(value);
        }
    }
    return rest;
}

Row difference(const Fact& before, const Fact& now) {
    constexpr std::size_t most_named = 3;
    auto gone = without(before.values, now.values);
    auto added = without(now.values, before.values);
    Row row{Result::changed, now.topic};
    const bool keys = now.topic == "host keys";
    for (const auto& [sign, values] : {std::pair{"- ", &gone}, {"+ ", &added}}) {
        for (auto& value : *values) {
            row.evidence.push_back(sign + value);
            value = keys ? std::string(split(value, ' ')[0]) : shortened(value, 100);
        }
    }
    if (gone.empty() && added.empty()) {
        row.detail = "the same lines in another order";
    } else if (keys && gone == added) {
        row.detail = fmt::format("another {} key: clients that know the old one will refuse", prose_list(gone));
    } else if (gone.size() == 1 && added.size() == 1 && now.topic != "modules") {
        row.detail = fmt::format("{} -> {}", gone[0], added[0]);
    } else {
        Strings parts{gone.empty() ? "" : "gone: " + prose_list(gone, most_named),
                      added.empty() ? "" : "new: " + prose_list(added, most_named)};
        std::erase(parts, "");
        row.detail = join(parts, "; ");
    }
    // Differences that read alike must not fold unless they are alike.
    if (gone.size() > most_named || added.size() > most_named) {
        row.detail += fmt::format(" ({} -> {} in all)", before.values.size(), now.values.size());
    }
    return row;
}

Row compared(const Fact* before, const Fact& now, bool has_record) {
    if (before == nullptr && has_record && (is_about_nodes(now.topic) || now.topic.starts_with("partition "))) {
        return {Result::changed, now.topic, "new: " + gist(now)};
    }
    if (before == nullptr || !before->known) {
        return {Result::noted, now.topic, gist(now) + (has_record ? " (not in the record)" : "")};
    }
    return before->values == now.values ? Row{Result::passed, now.topic, unchanged + gist(now)}
                                        : difference(*before, now);
}

// What the record has and this run did not look at, or no longer finds.
Rows left_over(const FactIndex& before, const FactIndex& now) {
    Rows rows;
    const auto& surveyed = lookup(now, "os");
    const bool controller_answered = now.contains("partitions");
    for (const auto& [topic, by_host] : before) {
        for (const auto& [host, fact] : by_host) {
            const auto hosts = host.empty() ? Strings{} : Strings{host};
            if (lookup(now, topic).contains(host) || topic.starts_with("partition ") || topic == "node state") {
                continue;
            }
            if (host.empty() || is_about_nodes(topic)) {
                if (controller_answered) {
                    rows.push_back(host.empty() ? Row{Result::not_run, topic, "recorded, but no longer asked for"}
                                                : Row{Result::changed, topic, "gone from the cluster", {}, hosts});
                }
            } else if (surveyed.contains(host)) {
                rows.push_back({Result::not_run, topic, "recorded, but no longer asked for", {}, hosts});
            } else if (topic == "os") {
                rows.push_back({Result::not_run, "host", unseen_host, {}, hosts});
            }
        }
    }
    return rows;
}

} // namespace

std::string record_text(const Record& record) {
    Json json{{"kind", record_kind}, {"format", Record::format}};
    json.update(Json(record));
    return json_text(json, 1) + "\n";
}

Record parse_record(std::string_view text, const std::string& subject) {
    const auto json = parse_json(text, subject);
    const auto format = as_integer(member(json, "format")).value_or(0);
    Findings findings;
    if (member(json, "kind") != record_kind || format < 1) {
        findings.error(subject, "is no record of the playbook snapshot.", "Name another file.");
    } else if (format > Record::format) {
        findings.error(subject,
                       fmt::format("has format {}, and this release reads only format {}.", format, Record::format),
                       "Use the release of Slurmwright that wrote it, or a later one.");
    } else {
        try {
            if (auto record = json.get<Record>(); !record.facts.empty()) {
                return record;
            }
            findings.error(subject, "is damaged: it holds no facts.");
        } catch (const Json::exception& error) {
            findings.error(subject, fmt::format("is damaged: {}.", text_after(error.what(), "] ", "\n")));
        }
    }
    throw Failure(findings.errors);
}

Rows compare_facts(const std::optional<Record>& record, const Facts& now) {
    const auto before = record ? index_of(record->facts) : FactIndex{};
    Rows rows;
    for (const auto& fact : now) {
        // Each pair of values is compared once, however many hosts share it.
        std::map<const Fact*, Strings> hosts;
        for (const auto& host : fact.hosts.empty() ? Strings{""} : fact.hosts) {
            append(hosts[lookup(lookup(before, fact.topic), host)], host.empty() ? Strings{} : Strings{host});
        }
        if (fact.known) {
            for (const auto& [old, names] : hosts) {
                rows.push_back(compared(old, fact, record.has_value()));
                auto& row = rows.back();
                row.hosts = names;
                if (!row.evidence.empty() && !names.empty()) {
                    row.evidence.insert(row.evidence.begin(), fold_hostlist(names) + ":");
                }
            }
        }
    }
    append(rows, left_over(before, index_of(now)));
    return fold_rows(rows);
}

} // namespace slurmwright::survey
