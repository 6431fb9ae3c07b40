---
galaxy_info:
  author: The Slurmwright authors
  description: Deploys and changes Slurm clusters. A drop-in for stackhpc.openhpc.
  license: Apache-2.0
  min_ansible_version: "2.14"
dependencies: []
