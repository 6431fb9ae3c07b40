#include "explore.hpp"

#include <set>

namespace slurmwright::simulation {
namespace {

constexpr std::size_t runs_per_json_run = 16;

// An operation that only looks has no effect to come before or after.
std::span<const Mishap> mishaps_of(bool changes) {
    using enum Mishap;
    static constexpr std::array all{fails, hangs, kills_module, cuts_host, kills_play, fails_after, hangs_after};
    return std::span(all).first(changes ? all.size() : 5);
}

// Every fault from an operation on, in a random order. Most operations only look, so one fault in two is taken from
// those that change something, until these run out.
Faults faults_from(const std::vector<bool>& operations, std::size_t first, std::minstd_rand& random) {
    std::array<Faults, 2> sorts;
    for (auto operation = first; operation < operations.size(); ++operation) {
        for (const auto mishap : mishaps_of(operations[operation])) {
            sorts.at(operations[operation] ? 1 : 0).push_back({operation, mishap});
        }
    }
    Faults all;
    for (std::size_t turn = random() % 2; !sorts[0].empty() || !sorts[1].empty(); ++turn) {
        if (auto& sort = sorts.at(turn % 2); !sort.empty()) {
            std::swap(sort[random() % sort.size()], sort.back());
            all.push_back(sort.back());
            sort.pop_back();
        }
    }
    return all;
}

class Explorer {
public:
    explicit Explorer(std::size_t seed) : seed_(seed), trial_(seed), random_(seed + 1) {}

    Exploration explore(std::size_t runs) {
        const auto singles = faults_from(attempt({}).operations, 0, random_);
        result_.possible_single_faults = singles.size();
        std::vector<std::pair<Fault, std::vector<bool>>> survived; // first faults after which the play went on
        while (result_.runs < runs && !singles.empty()) {
            const bool has_single = result_.single_faults < singles.size();
            if (has_single && (result_.runs % 3 != 2 || survived.empty())) {
                const auto fault = singles[result_.single_faults++];
                if (auto operations = attempt({fault}).operations; operations.size() > fault.operation + 1) {
                    survived.emplace_back(fault, std::move(operations));
                }
            } else if (!survived.empty()) {
                const auto& [first, operations] = survived[random_() % survived.size()];
                attempt({first, faults_from(operations, first.operation + 1, random_).front()});
            } else {
                break;
            }
        }
        return result_;
    }

private:
    Finding attempt(const Faults& faults) {
        const bool through_json = result_.runs % runs_per_json_run == 0;
        auto finding = trial_.run(faults, through_json);
        result_.runs += faults.empty() ? 0 : 1;
        ++result_.endings[finding.ending];
        if (finding.violations.empty()) {
            return finding;
        }
        ++result_.failed_runs;
        auto shape = finding.violations[0].substr(0, 90);
        std::erase_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; });
        if (shapes_.insert(shape).second) {
            auto description = std::to_string(seed_);
            for (const auto& fault : faults) {
                description += "," + fault.text();
            }
            result_.failures.push_back(fmt::format("{} (--replay {}{}): {}", trial_.scenario().title, description,
                                                   through_json ? ",json" : "", join(finding.violations, "; ")));
        }
        return finding;
    }

    std::size_t seed_;
    Trial trial_;
    std::minstd_rand random_;
    Exploration result_;
    std::set<std::string> shapes_;
};

} // namespace

void Exploration::add(const Exploration& other) {
    runs += other.runs;
    single_faults += other.single_faults;
    possible_single_faults += other.possible_single_faults;
    failed_runs += other.failed_runs;
    append(failures, other.failures);
    for (const auto& [ending, count] : other.endings) {
        endings[ending] += count;
    }
}

Exploration explore(std::size_t seed, std::size_t runs) {
    return Explorer(seed).explore(runs);
}

Finding replay(const std::string& description) {
    const auto parts = words(description, ",");
    Faults faults;
    for (const auto& part : std::span(parts).subspan(1)) {
        const auto mishap = std::ranges::find(mishap_names, text_after(part, ":"));
        if (mishap != mishap_names.end()) {
            faults.push_back({std::stoul(part), static_cast<Mishap>(mishap - mishap_names.begin())});
        } else if (part != "json") {
            throw std::invalid_argument(part + " is no fault");
        }
    }
    const Trial trial(std::stoul(parts.at(0)));
    fmt::print("==== {}\n", trial.scenario().title);
    return trial.run(faults, contains(parts, "json"), true);
}

} // namespace slurmwright::simulation
