# EKS adds the toleration for the nodes' taint.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  labels: {kueue.x-k8s.io/queue-name: gpus}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: models
      containers:
        - name: trainer
          image: registry.example.com/trainer:1
          resources:
            limits: {nvidia.com/gpu: 4}
