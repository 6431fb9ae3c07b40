#include "accounts/plan.hpp"
#include "support.hpp"

#include <random>

namespace slurmwright::testing {
namespace {

// What Slurm answered to the command that holds `question`; see tests/record_failures/accounts.py.
std::string recorded_answer(const std::string& release, const std::string& question) {
    const auto text = recorded(release + "/accounts.txt");
    const auto asked = text.find(question);
    INFO(question);
    REQUIRE(asked != std::string::npos);
    const auto start = text.find('\n', asked);
    return text.substr(start, text.find("\n$ ", start) - start);
}

struct AccountsTrial {
    Findings findings;
    DeclaredAccounts declared;
    AccountsPlan plan;
    AccountUse use;

    AccountsTrial(const std::string& release, const std::string& qos, const std::string& accounts)
        : declared(read_declared_accounts(Json::parse(qos), Json::parse(accounts), "openhpc_", findings)),
          plan(plan_accounts(declared,
                             query_accounts(declared, "hpc", Version::find_in(release).value_or(Version{}),
                                            [&](const Strings& question) {
                                                return recorded_answer(release, join(question, " ") + "\n");
                                            }),
                             findings)),
          use{parse_charged_jobs(recorded_answer(release, charged_jobs_squeue_format)),
              parse_partition_qos(recorded_answer(release, "show partitions")), true,
              parse_spending(recorded_answer(release, "show assoc_mgr"))} {}

    [[nodiscard]] Strings commands() const {
        CHECK(errors_of(findings).empty());
        Strings lines;
        for (const auto& command : plan.commands) {
            lines.push_back(join(command.arguments, " "));
        }
        return lines;
    }

    [[nodiscard]] std::string refusals() const {
        CHECK(errors_of(findings).empty());
        const auto refused = refused_account_changes(plan, use);
        CHECK((refused.empty() || plan.concerns_jobs));
        return errors_of({refused, {}});
    }
};

} // namespace

TEST_CASE("accounts compare by meaning with what sacctmgr shows") {
    const std::string release = GENERATE("22.05", "24.11");
    const AccountsTrial trial(release, R"([
        {"name": "LONG", "params": {"maxwall": 2880, "MaxTRESPU": {"Mem": "1.5GB", "cpu": "8", "node": -1},
         "flags": "denyonlimit, nodecay", "UsageFactor": ".50", "Grace": 90, "Preempt": ["Short", "normal"],
         "PreemptMode": "REQUEUE", "Desc": "A|B", "Priority": 0, "MaxJobs": "unlimited", "MaxCPUsPerUser": 8}}])",
                              R"([
        {"name": "chemistry", "parent": "root", "params": "Org=x|y Shares=Parent", "users": "root, ada"},
        {"name": "physics", "params": {"MaxWall": "9:59:01", "GrpMem": "256g", "QOS": []},
         "users": [{"name": "grace", "params": {"MaxJobs": -1, "Fairshare": 1, "AdminLevel": "none"}},
                   {"name": "root", "partition": "Compute", "params": {"MaxJobs": "3"}}]}])");
    CAPTURE(trial.commands());
    CHECK(trial.commands().empty());
    CHECK(trial.plan.current.allowed_qos({"physics", "grace"}) == std::set<std::string>{"long", "normal", "short"});
}

TEST_CASE("only what differs is written, and like changes share a command") {
    const std::string release = GENERATE("22.05", "24.11");
    const AccountsTrial trial(release, R"([{"name": "long", "params": {"MaxTRESPerUser": "cpu=8"}}, "a", "b"])", R"([
        {"name": "physics", "users": ["Emmy", "lise", {"name": "ada", "params": {"MaxJobs": 20}},
                                      {"name": "grace", "params": {"MaxJobs": 20}}]}])");
    CHECK(trial.commands() ==
          Strings{"add qos name=a,b", "modify qos where name=long set MaxTRESPerUser=cpu=8,mem=-1",
                  R"(modify user where name=ada,grace cluster=hpc account=physics partition="" set MaxJobs=20)",
                  "add user name=Emmy,lise cluster=hpc account=physics"});
    CHECK(trial.plan.changes.at(3).text() == "change user ada in account physics: MaxJobs 10 -> 20");
}

TEST_CASE("thousands of users are added by a few commands") {
    Json account{{"name", "physics"}};
    for (int number = 0; number < 5000; ++number) {
        account["users"].push_back(fmt::format("user{}", number));
    }
    CHECK(AccountsTrial("24.11", "null", Json::array({account}).dump()).commands().size() == 13);
}

TEST_CASE("a mistake in the accounts is named by its variable") {
    const auto [qos, accounts, message] = GENERATE(table<std::string, std::string, std::string>({
        {R"([{"name": "q", "params": {"MaxWal1": 1}}])", "[]",
         "openhpc_qos[0].params.MaxWal1: is no parameter of a QOS. Did you mean MaxWall?"},
        {R"([{"name": "q", "params": {"MaxJ": 1}}])", "[]", "more than one parameter"},
        {R"([{"name": "q", "params": {"MaxWall": 1, "maxw": 1}}])", "[]", "a second time"},
        {R"([{"name": "q", "params": {"MaxWall": "1h"}}])", "[]", "must be minutes"},
        {R"([{"name": "q", "params": {"MaxJobs": 4294967295}}])", "[]", "must be a whole number"},
        {R"([{"name": "q", "params": {"GrpTRES": "mem=1K"}}])", "[]", "whole amounts"},
        {R"([{"name": "q", "params": {"GrpTRES": "gres/gpu=1"}}])", "[]", "AccountingStorageTRES"},
        {R"([{"name": "q", "params": {"Flags": "Relative"}}])", "[]", "needs Slurm 23.11"},
        {R"([{"name": "q", "params": {"PreemptMode": "cancel,requeue"}}])", "[]", "must be cluster"},
        {R"([{"name": "short", "params": {"Preempt": "long"}}])", "[]", "preempt itself"},
        {R"([{"name": "q", "MaxWall": 5}])", "[]", "Put it under params."},
        {R"([{"name": "normal", "state": "absent"}])", "[]",
         "openhpc_qos[0]: account science could not use its default"},
        {R"(["q", "Q"])", "[]", "already declared by openhpc_qos[0]"},
        {R"({"name": "q"})", "[]", "must be a list"},
        {"[]", R"([{"name": "a", "params": {"QOS": "+long"}}])", "without + or -"},
        {"[]", R"([{"name": "a", "params": {"QOS": "lonk"}}])", "Did you mean long?"},
        {"[]", R"([{"name": "a", "state": "gone"}])", "present or absent"},
        {"[]", R"([{"name": "root", "state": "absent"}])", "neither removed nor moved"},
        {"[]", R"([{"name": "science", "parent": "physics"}])", "within itself"},
        {"[]", R"([{"name": "science", "state": "absent"}])", "still holds the account physics"},
        {"[]", R"([{"name": "a", "users": [{"name": "u", "partiton": "p"}]}])", "Did you mean partition?"},
        {"[]", R"([{"name": "a", "users": [{"name": "u", "params": {"DefaultAccount": "b"}}]}])",
         "not in the account b"},
        {"[]", R"([{"name": "a", "users": "ada"}, {"name": "physics", "state": "absent"}])", "default account of ada"},
    }));
    const AccountsTrial trial("22.05", qos, accounts);
    CHECK_THAT(errors_of(trial.findings), Contains(message));
    CHECK(trial.findings.errors.size() == 1);
}

TEST_CASE("no name or value can add to a command of sacctmgr") {
    std::mt19937 random(1); // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose
    const Strings pieces{"a", "1", ",", " ", "\n", "'", "\"", "\\", "=", "[1-2]", "-", "+", ";", "set", "cpu", ":"};
    const auto any = [&] {
        std::string text;
        for (auto count = 1 + random() % 3; count > 0; --count) {
            text += pieces[random() % pieces.size()];
        }
        return text;
    };
    const Strings keys{"MaxJobs", "QOS", "GrpTRES", "Description", "DefaultQOS", "MaxWall", "GrpCPUs"};
    const Accounts current{.cluster = "hpc",
                           .clusters = {{"hpc", true}},
                           .tres = {"cpu"},
                           .qos = {{"a", {}}},
                           .associations = {{{"root"}, {{"QOS", "a"}}}}};
    int accepted = 0;
    for (int round = 0; round < 3000; ++round) {
        Findings findings;
        const Json account{{"name", any()}, {"params", {{keys[random() % keys.size()], any()}}}};
        const auto plan =
            plan_accounts(read_declared_accounts({}, Json::array({account}), "", findings), current, findings);
        for (const auto& command : findings.errors.empty() ? plan.commands : std::vector<AccountCommand>{}) {
            ++accepted;
            for (auto argument : command.arguments) {
                if (argument.starts_with("Description=\"")) {
                    argument = replace_all(argument.substr(13, argument.size() - 14), " ", "");
                }
                REQUIRE(argument.find_first_of(argument.starts_with("name=") ? " \n'\"\\,[" : " \n'\"\\") ==
                        std::string::npos);
            }
        }
    }
    CHECK(accepted > 50);
}

// 730001 runs in physics with the QOS short for 30 minutes. The array 730002 waits in chemistry, for 2 CPUs and 2
// hours.
TEST_CASE("a change of accounts that would end or strand a job is refused") {
    const std::string release = GENERATE("22.05", "24.11");
    const auto [qos, accounts, job] = GENERATE(table<std::string, std::string, std::string>({
        {R"([{"name": "short", "state": "absent"}])", "[]", "running job: 730001"},
        {R"([{"name": "long", "state": "absent"}])", "[]", ""},
        {R"([{"name": "short", "params": {"MaxWall": 10}}])", "[]", ""},
        {R"([{"name": "short", "params": {"GrpWall": 10}}])", "[]", "running job: 730001"},
        {R"([{"name": "normal", "params": {"MaxWall": 119}}])", "[]", "pending job: 730002"},
        {R"([{"name": "normal", "params": {"MinTRES": "cpu=3"}}])", "[]", "pending job: 730002"},
        {R"([{"name": "normal", "params": {"MaxWall": 120}}])", R"([{"name": "root", "params": {"MaxWall": 5}}])", ""},
        {"[]", R"([{"name": "root", "params": {"MaxWall": 5}}])", "pending job: 730002"},
        {"[]", R"([{"name": "chemistry", "params": {"GrpCPUs": 1}}])", "pending job: 730002"},
        {"[]", R"([{"name": "chemistry", "params": {"GrpCPUs": 2}}])", ""},
        {"[]", R"([{"name": "chemistry", "state": "absent"}])", "pending job: 730002"},
        {"[]", R"([{"name": "science", "params": {"QOS": "normal"}}])", "running job: 730001"},
        {"[]", R"([{"name": "physics", "parent": "root"}])", "running job: 730001"},
        {"[]", R"([{"name": "physics", "users": [{"name": "root", "state": "absent"}]}])", "running job: 730001"},
        {"[]", R"([{"name": "physics", "users": [{"name": "ada", "state": "absent"}]}])", ""},
    }));
    INFO(qos << accounts);
    const auto refusals = AccountsTrial(release, qos, accounts).refusals();
    CHECK_THAT(refusals, Contains(job));
    CHECK(refusals.empty() == job.empty());
}

TEST_CASE("a budget counts what is already spent, where limits are enforced") {
    AccountsTrial trial("24.11", "[]", R"([{"name": "physics", "params": {"GrpTRESMins": "cpu=1000"}}])");
    REQUIRE(trial.use.spent.associations.contains({"physics", "root", "compute"}));
    REQUIRE(trial.use.spent.qos.contains("short"));
    CHECK(trial.refusals().empty());
    trial.use.spent = parse_spending(replace_all(recorded_answer("24.11", "show assoc_mgr"),
                                                 "GrpTRESMins=cpu=100000(0)", "GrpTRESMins=cpu=100000(990)"));
    CHECK_THAT(trial.refusals(), Contains("GrpTRESMins=cpu=1000 of account physics"));
    trial.use.limits_enforced = false;
    CHECK(trial.refusals().empty());
}

TEST_CASE("a QOS stays while another cluster's job uses it") {
    AccountsTrial trial("24.11", R"([{"name": "long", "state": "absent"}])", "[]");
    trial.use.foreign_jobs = parse_charged_jobs("CLUSTER: other\n7|RUNNING|ada|physics|long|p|10:00|cpu=1\n");
    CHECK_THAT(trial.refusals(), Contains("another cluster") && Contains("7 (ada)"));
}

} // namespace slurmwright::testing
