#pragma once

#include "system/descriptor.hpp"
#include "system/system.hpp"

namespace slurmwright {

// While it lives, new children of this process are born in another PID namespace.
class ChildrenElsewhere {
public:
    // A closed `space` asks for a new one.
    explicit ChildrenElsewhere(const Descriptor& space);
    ChildrenElsewhere(const ChildrenElsewhere&) = delete;
    ChildrenElsewhere& operator=(const ChildrenElsewhere&) = delete;
    ~ChildrenElsewhere();

private:
    Descriptor own_;
};

// Lets the next child into a sandbox. It ends with the sandbox, like all else in there.
class SandboxDoor {
public:
    explicit SandboxDoor(const Sandbox& sandbox);
    // For the child to call.
    [[nodiscard]] bool enter() const;

private:
    Descriptor network_;
    Descriptor mounts_;
    ChildrenElsewhere children_;
};

// Gives this process, and those that it starts, the files and the network of the plan in place of the host's.
void isolate(System& system, const SandboxPlan& plan);

} // namespace slurmwright
