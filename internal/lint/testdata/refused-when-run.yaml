apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: refused-when-run
spec:
  args:
  - name: token
    valueFrom:
      secretKeyRef: {name: checks, key: token}
  metrics:
  - name: costly
    successCondition: len(uniq(1..400000)) > 0 && result[0] < 1 # warning: too costly even for one sample
    provider:
      prometheus:
        query: up
  - name: smoke
    provider:
      job:
        spec:
          template:
            metadata:
              annotations:
                vault.hashicorp.com/agent-inject-template-db: '{{ with secret "db" }}{{ .Data.password }}{{ end }}'
                token: "{{args.token}}" # warning: the Secret arg token would show
            spec:
              restartPolicy: Never
              containers:
              - name: smoke
                image: smoke:1
                args: ["{{args.token}}"]
