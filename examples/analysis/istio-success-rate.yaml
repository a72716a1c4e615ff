# Passes once three windows in a row have enough requests and few enough errors.
# A window with too few requests is Inconclusive, so the gate waits for traffic,
# and pauses the Rollout if there has been none after `count` windows.
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: istio-success-rate
spec:
  args:
  - name: service # the canary or preview Service
  - name: namespace
  - {name: prometheus, value: "http://prometheus.istio-system:9090"}
  - {name: min-success-rate, value: "0.99"}
  - {name: min-requests, value: "100"}
  - {name: window, value: 1m} # at least two scrape intervals
  - {name: count, value: "10"}
  metrics:
  - name: success-rate
    initialDelay: "{{args.window}}"
    interval: "{{args.window}}"
    count: "{{args.count}}"
    inconclusiveLimit: "{{args.count}}"
    consecutiveSuccessLimit: 3
    failureLimit: 1
    successCondition: len(result) > 0 && result[0] >= {{args.min-success-rate}}
    failureCondition: len(result) > 0 && result[0] < {{args.min-success-rate}}
    provider:
      prometheus:
        address: "{{args.prometheus}}"
        # Only a waypoint or the caller's sidecar sees a request that never reached a
        # pod. Both may report one request, so the waypoint is taken if it has enough.
        # Code 0 is a request that got no response, and gRPC reports its faults beside a 200.
        query: |
          (
            (
              sum(increase(istio_requests_total{
                reporter="waypoint", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+",
                response_code!~"5..|0", grpc_response_status!~"2|4|12|13|14|15"
              }[{{args.window}}])) or vector(0)
            ) / (
              sum(increase(istio_requests_total{
                reporter="waypoint", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
              }[{{args.window}}])) >= {{args.min-requests}}
            )
          ) or (
            (
              sum(increase(istio_requests_total{
                reporter="source", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+",
                response_code!~"5..|0", grpc_response_status!~"2|4|12|13|14|15"
              }[{{args.window}}])) or vector(0)
            ) / (
              sum(increase(istio_requests_total{
                reporter="source", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
              }[{{args.window}}])) >= {{args.min-requests}}
            )
          )
