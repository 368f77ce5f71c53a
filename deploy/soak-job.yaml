# Eight shards of one soak. Each leaves its results in soak-UID/shard-N on a shared volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: soak
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A red shard is a result: don't retry it, and let the others finish.
  backoffLimitPerIndex: 0
  # An evicted shard is none: start it again.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  # This frees the name for the next night.
  ttlSecondsAfterFinished: 43200
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 65534
        # The namespaces runtime needs these two, and a node that allows unprivileged
        # user namespaces. They need Kubernetes 1.30, and the baseline Pod Security
        # Standard refuses them. Without them, loadgen uses the loopback runtime.
        # Power cuts and slow disks also need /dev/fuse, from a device plugin.
        # seccompProfile: { type: Unconfined }
        # appArmorProfile: { type: Unconfined }
      containers:
        - name: soak
          image: faultline # build it from the Dockerfile, and name your registry here
          command:
            - sh
            - -c
            # Kubernetes counts from 0, and shards from 1.
            - |
              shard=$(expr "$JOB_COMPLETION_INDEX" + 1)
              results=/results/soak-$JOB_UID/shard-$shard
              loadgen soak --budget 2h --shard "$shard/8" --out /scratch/soak &
              trap 'results=/results/evicted/$HOSTNAME; kill $!; wait $!' TERM
              wait $!
              verdict=$?
              mkdir -p "$results" && cp -R /scratch/soak/. "$results" && exit $verdict
          env:
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          resources:
            requests: { cpu: "2", memory: 2Gi, ephemeral-storage: 8Gi }
            # A soak runs as many clusters at once as fit within these.
            limits: { cpu: "2", memory: 4Gi }
          volumeMounts:
            - { name: results, mountPath: /results }
            - { name: scratch, mountPath: /scratch }
      volumes:
        # The nodes keep their data here, since a shared volume is slow to sync.
        - name: scratch
          emptyDir: {}
        - name: results
          persistentVolumeClaim:
            claimName: soak-results # ReadWriteMany
