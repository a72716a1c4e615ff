apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors-alone}
spec:
  args: [{name: hash}, {name: most}]
  metrics:
  - name: errors
    successCondition: result.count < {{args.most}} # warning: add a second metric on the number of requests
    provider: {newRelic: {query: "SELECT count(*) FROM Transaction WHERE error IS true AND hash = '{{args.hash}}'"}}
  - name: timeouts
    failureCondition: any(result, .n > 5) # warning: passes on a count of 0
    provider: {newRelic: {query: "FROM Metric SELECT sum(timeouts) AS n TIMESERIES"}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors-and-requests}
spec:
  metrics:
  - {name: errors, successCondition: result.count < 5, provider: {newRelic: {query: "SELECT count(*) FROM TransactionError"}}}
  - {name: requests, successCondition: result.count > 100, provider: {newRelic: {query: "SELECT count(*) FROM Transaction"}}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisRun
metadata: {name: requests-as-a-dry-run}
spec:
  dryRun: [{metricName: requests}]
  metrics:
  - {name: errors, successCondition: result.count < 5, provider: {newRelic: {query: "SELECT count(*) FROM TransactionError"}}} # warning: a count of 0
  - {name: requests, successCondition: result.count > 100, provider: {newRelic: {query: "SELECT count(*) FROM Transaction"}}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: share}
spec:
  metrics:
  - {name: share, successCondition: result.n < 5, provider: {newRelic: {query: "SELECT percentage(count(*), WHERE error) AS n FROM Transaction"}}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: includes-another}
spec:
  templates: [{templateName: share}]
  metrics:
  - {name: errors, successCondition: result.count < 5, provider: {newRelic: {query: "SELECT count(*) FROM TransactionError"}}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: used-with-another}
spec:
  metrics:
  - {name: errors, successCondition: result.count < 5, provider: {newRelic: {query: "SELECT count(*) FROM TransactionError"}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: shop}]}
  strategy:
    canary:
      steps:
      - analysis:
          templates: [{templateName: used-with-another}, {templateName: share}]
