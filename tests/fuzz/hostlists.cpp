// A hostlist is expanded or refused, and what it expands to folds without loss.
#include "slurm/hostlist.hpp"
#include "target.hpp"

void slurmwright::try_input(std::string_view input) {
    constexpr std::size_t most = 2000; // the real limit would spend the run on a few inputs
    Strings names;
    try {
        names = expand_hostlist(input, most);
    } catch (const BadHostlist&) {
        return;
    }
    require(names.size() <= most, "the limit holds");
    const auto again = expand_hostlist(fold_hostlist(names));
    require(again.size() == sorted_unique(again).size(), "a folded list has no name twice");
    require(sorted_unique(again) == sorted_unique(names), "a folded list expands to the same names");
}
