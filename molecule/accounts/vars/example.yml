---
openhpc_qos:
  - name: short
    params: {MaxWall: "01:00:00", Priority: 10}
openhpc_accounts:
  - name: science
    params: {Description: Faculty of science, QOS: [normal, short], DefaultQOS: normal}
  - name: physics
    parent: science
    params: {GrpTRES: {cpu: 64, mem: 256G}}
    users:
      - {name: ada, params: {MaxJobs: 10}}
      - grace
      - {name: bob, state: absent}
