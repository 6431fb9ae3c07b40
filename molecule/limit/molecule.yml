---
# Plays that reach only part of the cluster, drift, and the two playbooks.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [spare]}
  - {name: c2, groups: [spare]}
