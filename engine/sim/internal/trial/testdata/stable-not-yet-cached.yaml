# The cache lacked the stable ReplicaSet that another leader had just made, so an update was taken for a first deployment.
conditions:
  balancerLag: 8s
  proxyLag: 1s
  settle: 1s
  startup: 2s
  watchLag:
    ReplicaSet: 50ms
cues:
- do: usurp
  for: 12s
- do: release
  name: v2-slow
  writes: 4
spec:
  replicas: 7
  strategy:
    canary:
      pingPong:
        pingService: web-ping
        pongService: web-pong
      scaleDownDelaySeconds: 5
      steps:
      - analysis:
          templates:
          - templateName: gate
      trafficRouting:
        istio:
          virtualServices:
          - name: web
            routes:
            - primary
window: 2s
