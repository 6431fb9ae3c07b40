#include "daemons/loaded_config.hpp"
#include "support.hpp"

namespace slurmwright::testing {

// Hosts store these digests. If one changes, every cluster restarts or reconfigures on its next run.
TEST_CASE("what daemons have loaded keeps its stored form") {
    const Config config(Files{{slurm_conf, "ClusterName=hpc\nSlurmctldHost=ctl\nGresTypes=gpu\nKillWait=45\n"
                                           "NodeName=n[10,2] Sockets=2 CoresPerSocket=4 Gres=gpu:1 Features=a\n"
                                           "NodeName=m1 NodeAddr=192.0.2.1 CPUs=2 Port=7000 CoreSpecCount=1\n"
                                           "NodeSet=fast Feature=a\nPartitionName=all Nodes=fast,m1 Default=YES\n"},
                              {gres_conf, "NodeName=n[2,10] Name=gpu File=/dev/nvidia0\n"},
                              {cgroup_conf, "ConstrainCores=yes\n"}});
    const LoadedConfigs loaded(config, {22, 5});
    CHECK(loaded.controller().digest == "1b588dd9-004b-56ec-8c74-eae5c84c1a26");
    CHECK(loaded.client().digest == "f044384f-e82a-50c7-9251-9737dd88bb1e");
    CHECK(loaded.node("n2").digest == "b3c740ab-b379-5b00-9dca-ee455ef2dde7");
    CHECK(loaded.controller().at_start.at(node_table) == "a8a7803a-60e9-57de-bf2e-759f6400ad8d");
    CHECK(loaded.controller().at_start.at(all_hardware) == "2f36cf6e-fcb6-5727-a23c-1a5f014433a6");
    CHECK(loaded.node("n2").at_start.at(own_hardware) == "63f6cdae-7598-5e8d-b525-141a05b19146");
    CHECK(loaded.node("m1").at_start.at(own_hardware) == "afbe8448-2eba-5941-bf24-4f1b76940c50");
}

} // namespace slurmwright::testing
