# While an Experiment was pending, a background pass was taken without confirming the routes.
conditions:
  proxyLag: 3s
  settle: 3s
  startup: 5s
cues:
- do: release
  name: v2-faulty
  writes: 1000
- do: stall
  for: 12s
  name: VirtualService
  wait: 6s
  writes: 8
- do: revert
  name: VirtualService
finite: true
spec:
  replicas: 4
  strategy:
    canary:
      analysis:
        startingStep: 1
        templates:
        - templateName: gate
      canaryService: web-canary
      scaleDownDelaySeconds: 0
      stableService: web-stable
      steps:
      - pause:
          duration: 2
      - setHeaderRoute:
          match:
          - headerName: canary
            headerValue:
              exact: "yes"
          name: testers
      - experiment:
          analysisRunMetadata: {}
          duration: 5s
          scaleDownDelaySeconds: 0
          templates:
          - metadata: {}
            name: canary
            specRef: canary
      trafficRouting:
        istio:
          virtualServices:
          - name: web
            routes:
            - primary
        managedRoutes:
        - name: testers
        - name: shadow
window: 2s
