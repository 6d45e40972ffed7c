// Package publisher owns the agent's dealings with the API server: the rounds that measure the node and publish its figures,
// the readiness that vouches for those, the metrics, and the removal of figures whose node has gone.
//
// The objects belong to the agent's DaemonSet, and not to its pod. So they go with an uninstall, and stay through a restart.
// If they went with the pod, the only node of a small cluster would be without a check until the next pod had started.
package publisher
