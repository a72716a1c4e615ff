# While status is refused, stable must not grow for a step that was never stored.
conditions:
  balancerLag: 1s
  proxyLag: 1s
  settle: 1s
cues:
- do: release
  name: v2
  writes: 1000
- do: deny
  for: 12s
  name: Rollout
  writes: 1
spec:
  replicas: 2
  strategy:
    canary:
      canaryService: web-canary
      stableService: web-stable
      steps:
      - setWeight: 50
      - setWeight: 1
