# A revision that was active already had that time counted for the window of its preview's gate.
conditions:
  balancerLag: 3s
  proxyLag: 3s
  settle: 3s
cues:
- do: release
  name: v2-faulty
  writes: 1000
- do: promote
  writes: 14
- do: release
  name: v1-crashloop
  writes: 3
- do: edit
  strategy:
    blueGreen:
      abortScaleDownDelaySeconds: 0
      activeService: web-active
      prePromotionAnalysis:
        templates:
        - templateName: gate
      previewService: web-preview
  wait: 2.5s
- do: release
  name: v2-faulty
first: v1-crashloop
spec:
  replicas: 3
  strategy:
    blueGreen:
      abortScaleDownDelaySeconds: 5
      activeService: web-active
      autoPromotionEnabled: false
      autoPromotionSeconds: 5
      postPromotionAnalysis:
        templates:
        - templateName: gate
      previewReplicaCount: 1
      previewService: web-preview
      scaleDownDelayRevisionLimit: 0
      scaleDownDelaySeconds: 100
window: 30s
