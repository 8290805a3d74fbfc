apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: {{ .Release.Name }}
  labels: {kueue.x-k8s.io/queue-name: gpus}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: {{ .Values.nodes }}
          completions: {{ .Values.nodes }}
          template:
            spec:
              priorityClassName: {{ .Values.priority }}
              containers:
                - name: trainer
                  image: registry.example.com/trainer:1
                  volumeMounts: [{name: data, mountPath: /data}]
                  resources:
                    limits: {nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 32}
              volumes:
                - name: data
                  persistentVolumeClaim:
                    claimName: {{ .Values.claim }}
