apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
authentication:
  x509: {clientCAFile: "{{.ClientCA}}"}
authorization: {mode: AlwaysAllow} # Only the API server has a certificate.
clusterDNS: ["{{.DNS}}"]
clusterDomain: cluster.local
resolvConf: "" # Nothing outside the lab can be reached.
volumePluginDir: /var/lib/flexvolume
makeIPTablesUtilChains: false
# There are no cgroups.
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
# The statistics are the real machine's, so nothing may act on them. An image that was removed could not be pulled again.
failSwapOn: false
evictionHard: {memory.available: 0%}
imageGCHighThresholdPercent: 100
