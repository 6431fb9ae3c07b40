#include "cluster/observe/records.hpp"
#include "scripted_host.hpp"

namespace slurmwright::testing {

TEST_CASE("the records that release 0.1.0 wrote open whole") {
    ScriptedHost host;
    host.files[records_folder + "/cluster.json"] = recorded("state/format-1/cluster.json");
    const auto cluster = load_cluster_record(host);
    CHECK(cluster.loaded.at("/etc/slurm/prolog") == "#!/bin/sh\n");
    CHECK(cluster.verified == cluster.loaded);
    CHECK(cluster.owned.size() == 4);
    CHECK(cluster.need_restart == Strings{"c0"});
    CHECK(cluster.need_restart_since == 1798554315);
    CHECK(cluster.fences.nodes == Strings{"c1"});

    // What the daemons are recorded to have loaded is what these files give today, so nothing restarts.
    const Config config(cluster.loaded);
    const LoadedConfigs wanted(config, {22, 5});
    host.files[records_folder + "/host.json"] = recorded("state/format-1/controller-host.json");
    const auto controller = load_host_record(host);
    CHECK(controller.generation == 3);
    CHECK(controller.daemons.at(DaemonId::slurmctld).loaded == wanted.controller());
    CHECK(controller.daemons.at(DaemonId::slurmctld).process.pid == 416);
    CHECK(controller.daemons.at(DaemonId::slurmdbd).version == "22.05.8");
    CHECK(controller.daemons.at(DaemonId::munge).invocation == "2e80729da86b491194aaaa16af98fe0d");

    // This node still needs its restart for a node that was added.
    host.files[records_folder + "/host.json"] = recorded("state/format-1/node-host.json");
    CHECK(changed_at_start(load_host_record(host).daemons.at(DaemonId::slurmd).loaded, wanted.node("c0")) ==
          Strings{node_table});
}

} // namespace slurmwright::testing
