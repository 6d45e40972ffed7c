// Package upstream runs Kubernetes's own scheduler_perf on Berth or on the stock scheduler. It holds one benchmark,
// which needs etcd on PATH, and which `make bench` runs.
package upstream
