# A subset that had been reset was pinned, under a mirror, to a canary whose pods had just failed.
conditions:
  balancerLag: 3s
  proxyLag: 3s
  settle: 3s
  startup: 300ms
cues:
- do: release
  name: v2-flapping
  writes: 1000
- do: revert
  name: DestinationRule
  writes: 16
- count: 10
  do: fail-pods
  for: 2s
  name: current
spec:
  replicas: 2
  strategy:
    canary:
      canaryService: web-canary
      scaleDownDelaySeconds: 0
      stableService: web-stable
      steps:
      - setMirrorRoute:
          match:
          - method:
              exact: "yes"
          name: shadow
      - pause:
          duration: 20
      - pause: {}
      trafficRouting:
        istio:
          destinationRule:
            canarySubsetName: canary
            name: web
            stableSubsetName: stable
          virtualServices:
          - name: web
            routes:
            - primary
        managedRoutes:
        - name: testers
        - name: shadow
