---
galaxy_info:
  author: The Slurmwright authors
  description: Keeps the SSH host keys of any hosts across a reimage.
  license: Apache-2.0
  min_ansible_version: "2.14"
dependencies: []
