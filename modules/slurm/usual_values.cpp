#include "slurm/usual_values.hpp"

namespace slurmwright {
namespace {

// Only defaults that are the same in every supported release, and whose change needs no more than a reconfigure.
const Fields& usual_values(Scope scope) {
    const auto fields_of = [](Scope of, std::string_view text) {
        Fields fields;
        for (const auto& pair : words(text)) {
            const auto key = pair.substr(0, pair.find('='));
            fields[lower(key)] = canonical_value(of, key, text_after(pair, "="));
        }
        return fields;
    };
    static const std::map<Scope, Fields> values{
        {Scope::slurm,
         fields_of(Scope::slurm,
                   "BatchStartTimeout=10 CompleteWait=0 DisableRootJobs=no EioTimeout=60 EnforcePartLimits=no "
                   "EpilogMsgTime=2000 FirstJobId=1 GroupUpdateTime=600 HealthCheckInterval=0 InactiveLimit=0 "
                   "JobAcctGatherFrequency=30 JobFileAppend=0 JobRequeue=1 KillOnBadExit=0 KillWait=30 "
                   "MaxArraySize=1001 MaxStepCount=40000 MessageTimeout=10 MinJobAge=300 OverTimeLimit=0 "
                   "PreemptMode=off PreemptType=preempt/none PriorityWeightAge=0 PriorityWeightFairshare=0 "
                   "PriorityWeightJobSize=0 PriorityWeightPartition=0 PriorityWeightQOS=0 PropagatePrioProcess=0 "
                   "ResumeRate=300 ResumeTimeout=60 ResvOverRun=0 ReturnToService=0 SchedulerTimeSlice=30 "
                   "SlurmctldDebug=info SlurmctldTimeout=120 SlurmdDebug=info SlurmdTimeout=300 SuspendRate=60 "
                   "SuspendTimeout=30 TCPTimeout=2 TmpFS=/tmp UnkillableStepTimeout=60 UsePAM=no VSizeFactor=0 "
                   "WaitTime=0")},
        {Scope::partition,
         fields_of(Scope::partition, "AllocNodes=ALL AllowAccounts=ALL AllowGroups=ALL AllowQos=ALL ExclusiveUser=no "
                                     "GraceTime=0 Hidden=no LLN=no MaxNodes=UNLIMITED MaxTime=UNLIMITED "
                                     "OverSubscribe=no ReqResv=no RootOnly=no State=UP")}};
    return lookup(values, scope);
}

} // namespace

Fields chosen_fields(Scope scope, const Fields& fields) {
    auto chosen = canonical_fields(scope, fields);
    std::erase_if(chosen, [&](const auto& field) {
        const auto& usual = lookup(usual_values(scope), field.first);
        return !usual.empty() && (field.second == usual || (usual == "info" && field.second == "3"));
    });
    return chosen;
}

} // namespace slurmwright
