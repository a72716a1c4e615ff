# An inconclusive gate was edited away. Its pause stood, but was no longer named as the wait.
conditions:
  balancerLag: 1s
  proxyLag: 1s
  settle: 1s
  startup: 2s
cues:
- do: release
  name: v2-crashloop
  writes: 1000
- do: edit
  strategy:
    canary:
      abortScaleDownDelaySeconds: 0
      canaryService: web-canary
      stableService: web-stable
      trafficRouting:
        istio:
          virtualServices:
          - name: web
            routes:
            - primary
        managedRoutes:
        - name: testers
        - name: shadow
  writes: 1017
spec:
  replicas: 3
  strategy:
    canary:
      analysis:
        startingStep: 1
        templates:
        - templateName: gate
      canaryService: web-canary
      stableService: web-stable
      trafficRouting:
        istio:
          virtualServices:
          - name: web
            routes:
            - primary
        managedRoutes:
        - name: testers
        - name: shadow
verdicts:
- measures: 500ms
  phase: Inconclusive
  takes: 1s
- measures: 500ms
  phase: Successful
  takes: 1s
- measures: 500ms
  phase: Failed
  takes: 1s
window: 30s
