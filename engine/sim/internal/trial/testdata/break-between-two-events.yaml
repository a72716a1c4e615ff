# The canary's pods failed and came back between two events of a late watch, and the gate passed on a window without traffic.
conditions:
  balancerLag: 1s
  noise: 820838496
  proxyLag: 1s
  settle: 1s
  startup: 2s
  syncLag: 20ms
  watchLag:
    ReplicaSet: 4s
cues:
- do: release
  name: v2-faulty
  writes: 1000
- count: 10
  do: fail-pods
  for: 2s
  name: current
  writes: 11
spec:
  replicas: 2
  strategy:
    blueGreen:
      activeService: web-active
      postPromotionAnalysis:
        templates:
        - templateName: gate
      previewReplicaCount: 1
      scaleDownDelaySeconds: 100
window: 30s
