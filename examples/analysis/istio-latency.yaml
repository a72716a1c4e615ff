# Passes once three windows in a row have enough requests and a low enough 99th
# percentile. It waits for traffic as istio-success-rate does, and takes the same
# args, so one gate can use both.
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: istio-latency
spec:
  args:
  - name: service # the canary or preview Service
  - name: namespace
  - {name: prometheus, value: "http://prometheus.istio-system:9090"}
  - {name: max-p99-ms, value: "500"}
  - {name: min-requests, value: "100"}
  - {name: window, value: 1m} # at least two scrape intervals
  - {name: count, value: "10"}
  metrics:
  - name: p99-latency
    initialDelay: "{{args.window}}"
    interval: "{{args.window}}"
    count: "{{args.count}}"
    inconclusiveLimit: "{{args.count}}"
    consecutiveSuccessLimit: 3
    failureLimit: 1
    successCondition: len(result) > 0 && result[0] <= {{args.max-p99-ms}}
    failureCondition: len(result) > 0 && result[0] > {{args.max-p99-ms}}
    provider:
      prometheus:
        address: "{{args.prometheus}}"
        # A waypoint's reports are taken if it has enough, and otherwise the callers'.
        query: |
          (
            histogram_quantile(0.99, sum by (le) (rate(istio_request_duration_milliseconds_bucket{
              reporter="waypoint", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
            }[{{args.window}}])))
            and
            sum(increase(istio_request_duration_milliseconds_count{
              reporter="waypoint", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
            }[{{args.window}}])) >= {{args.min-requests}}
          ) or (
            histogram_quantile(0.99, sum by (le) (rate(istio_request_duration_milliseconds_bucket{
              reporter="source", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
            }[{{args.window}}])))
            and
            sum(increase(istio_request_duration_milliseconds_count{
              reporter="source", destination_service=~"{{args.service}}[.]{{args.namespace}}[.]svc[.].+"
            }[{{args.window}}])) >= {{args.min-requests}}
          )
