# A new process asked the pods about an Experiment that nothing was acting on, and wrote to a Rollout at rest.
conditions:
  balancerLag: 3s
  proxyLag: 3s
  settle: 3s
  startup: 5s
cues:
- do: release
  name: v2
  writes: 1000
- do: restart
  writes: 26
first: v1-crashloop
spec:
  replicas: 5
  strategy:
    canary:
      canaryService: web-canary
      scaleDownDelaySeconds: 0
      stableService: web-stable
      steps:
      - setWeight: 33
      - experiment:
          analysisRunMetadata: {}
          duration: 5s
          scaleDownDelaySeconds: 0
          templates:
          - metadata: {}
            name: canary
            specRef: canary
            weight: 22
      trafficRouting:
        istio:
          virtualServices:
          - name: web
            routes:
            - primary
