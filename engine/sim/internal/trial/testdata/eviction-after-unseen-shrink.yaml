# An old leader evicted a pod that the new leader's shrink had already spent.
conditions:
  balancerLag: 3s
  proxyLag: 3s
  settle: 3s
  startup: 300ms
  watchLag:
    AnalysisRun: 1s
cues:
- do: release
  name: v2
  writes: 1000
- do: restart
  writes: 9
- do: usurp
  for: 500ms
  writes: 3
spec:
  replicas: 10
  strategy:
    canary:
      steps:
      - setWeight: 1
      - analysis:
          templates:
          - templateName: gate
      - setWeight: 25
      - analysis:
          templates:
          - templateName: gate
window: 30s
