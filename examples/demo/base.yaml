# What the demo's Rollout refers to. Sluice pins each Service to a revision, and
# moves the VirtualService's weights between them.
apiVersion: v1
kind: Service
metadata:
  name: shop-stable
spec:
  selector:
    app: shop
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: Service
metadata:
  name: shop-canary
spec:
  selector:
    app: shop
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: shop
spec:
  hosts:
    - shop-stable
  http:
    - name: primary
      route:
        - destination:
            host: shop-stable
          weight: 100
        - destination:
            host: shop-canary
          weight: 0
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: success-rate
spec:
  args:
    - name: service
    - name: namespace
  metrics:
    - name: success-rate
      # These times suit a Prometheus that scrapes every second. With the usual
      # 15 s, wait a minute and take the rate over one.
      initialDelay: 6s
      interval: 2s
      count: 3
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          # With no address here, the controller's ARGO_ROLLOUTS_PROMETHEUS_ADDRESS applies.
          query: |
            sum(rate(istio_requests_total{
              reporter="source",
              destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+",
              response_code!~"5..|0"
            }[6s]))
            /
            sum(rate(istio_requests_total{
              reporter="source",
              destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
            }[6s]))
