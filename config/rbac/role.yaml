# The one list of what the controller may do. The Helm chart takes its rules
# from here, and the controller checks itself against them when it starts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
rules:
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts/status]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [analysisruns, experiments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [analysistemplates, clusteranalysistemplates]
    verbs: [get, list, watch]
  # To own an object, where OwnerReferencesPermissionEnforcement is on.
  - apiGroups: [argoproj.io]
    resources: [rollouts/finalizers, analysisruns/finalizers, experiments/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch, create, patch, delete]
  # Only Experiments create and delete Services.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]

  # Role metadata, restartAt, job metrics and ALB verification.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]

  # workloadRef.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, list, watch]

  # Autoscalers are read, and never changed.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch]

  # Routers. Only NGINX creates an object: its canary Ingress.
  - apiGroups: [networking.istio.io]
    resources: [virtualservices, destinationrules]
    verbs: [get, list, watch, patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes, tcproutes, tlsroutes]
    verbs: [get, list, watch, patch]

  # Job metrics.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, patch, delete]
  # To retry a Job whose failed pod a sidecar keeps alive.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # To say why a Job has no pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Only for Secret args of Jobs that run in ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]

  # Analysis and notifications read Secrets by name, and cannot list them.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argo-rollouts-notification-configmap]
    verbs: [list, watch]
