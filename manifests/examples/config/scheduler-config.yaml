# A configuration file for berth-scheduler, not an object for kubectl:
#
#   berth-scheduler --config manifests/examples/config/scheduler-config.yaml
#
# The file is optional. Berth's plugins are enabled without being listed, and the lease is berth in berth-system.
# Outside a cluster, set clientConnection.kubeconfig: with --config, the --kubeconfig flag is ignored.
# To try it in the sandbox: bin/sandbox/sandbox -config manifests/examples/config/scheduler-config.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    pluginConfig:
      - name: BerthPlacement
        args:
          # For members that no PlacementPolicy selects. It has a policy's fields, less the selector.
          defaultPolicy:
            # Wait for a zone that has no nodes yet, rather than put a majority in one.
            survive: topology.kubernetes.io/zone
          # How long the members of a new group wait for each other. This is the default.
          permitTimeout: 1m
          # How long room is kept for a member that has no pod. This is the default.
          seatTimeout: 10m
