#include "host_keys/store.hpp"
#include "scripted_host.hpp"

namespace slurmwright::testing {

TEST_CASE("a declared volume that is not mounted is found") {
    ScriptedHost host;
    CHECK_FALSE(missing_volume(host, "/srv/my state/slurm"));
    const auto [file, text] = GENERATE(table<std::string, std::string>(
        {{"/etc/fstab", "# /dev/c /srv/other xfs\n/dev/a / xfs\n/dev/b\t/srv/my\\040state/ xfs noauto 0 0\n"},
         {"/etc/systemd/system/local-fs.target.wants/srv-my\\x20state.mount", ""}}));
    host.files[file] = text;
    auto& mounts = host.files["/proc/self/mountinfo"] = "1 0 8:1 / / rw - xfs /dev/a rw\n";
    CHECK(missing_volume(host, "/srv/my state/slurm") == "/srv/my state");
    CHECK(missing_volume(host, "/srv/my state") == "/srv/my state");
    CHECK_FALSE(missing_volume(host, "/srv/my state2"));
    CHECK_FALSE(missing_volume(host, "/srv/other"));
    mounts += "2 1 0:9 / /srv/my\\040state rw - autofs systemd-1 rw\n";
    CHECK(missing_volume(host, "/srv/my state/slurm"));
    mounts += "3 2 8:2 / /srv/my\\040state rw - xfs /dev/b rw\n";
    CHECK_FALSE(missing_volume(host, "/srv/my state/slurm"));
}

TEST_CASE("the earlier key store's volume is needed only while the present store has no keys") {
    ScriptedHost host;
    host.files["/etc/fstab"] = "server:/state /mnt/state nfs\n";
    const HostKeys keys{{"ssh_host_ed25519_key", {"c2VjcmV0", "ssh-ed25519 AAAA"}}};
    const KeyOffer offer{"c0", {"c0:/etc/ssh", keys}, read_old_store(host, "/mnt/state/hostkeys/c0", "c0")};
    CHECK_THROWS_WITH(choose_identity({}, {offer}, false), Contains("out of reach"));
    CHECK(choose_identity({.own = {"ctl:/store/c0", keys}}, {offer}, false).keys == keys);
}

} // namespace slurmwright::testing
