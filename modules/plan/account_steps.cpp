#include "plan/account_steps.hpp"

namespace slurmwright {

Steps account_steps(const Request& request, const World& world, const Target& target, bool database_starts, Plan& plan,
                    Findings& findings) {
    const auto& prefix = request.declaration.prefix;
    if (request.accounts.empty() || target.narrowed || !world.controller.host.duties.started) {
        return {};
    }
    if (!target.after.uses_slurmdbd()) {
        findings.error(fmt::format("{0}qos, {0}accounts", prefix), "need accounting.",
                       fmt::format("Set {}slurm_accounting_storage_type to accounting_storage/slurmdbd.", prefix));
        return {};
    }
    Step step{Action::converge_accounts, "", "they are compared once accounting is as declared", request.accounts_text};
    const auto keeps = [&](std::string_view key) { return target.before.value(key) == target.after.value(key); };
    if (!world.controller.serving || !target.before.uses_slurmdbd() || !keeps("AccountingStorageHost") ||
        !keeps("AccountingStorageTRES")) {
        return {step};
    }
    try {
        const auto changes = world.compare_accounts(request.accounts);
        if (changes.empty()) {
            return {};
        }
        Strings lines;
        std::ranges::transform(changes, std::back_inserter(lines), &AccountChange::text);
        step.reason = prose_list(lines);
        plan.diffs.push_back({"", "accounting", accounts_listing(changes, false), accounts_listing(changes, true)});
    } catch (const Failure& failure) {
        if (!database_starts || failure.diagnostics[0].kind != "command") {
            append(findings.errors, failure.diagnostics);
        }
    }
    return {step};
}

DeclaredAccounts accounts_of(const Step& step) {
    Findings found_by_the_plan;
    const auto given = Json::parse(step.content);
    return read_declared_accounts(given.at("qos"), given.at("accounts"), given.at("prefix").get<std::string>(),
                                  found_by_the_plan);
}

} // namespace slurmwright
