// Package sandbox owns a Kubernetes cluster on loopback, for Berth's demo, integration tests and benchmarks.
//
// etcd, kube-apiserver, kube-controller-manager and both schedulers are the real programs, built from the modules in
// go.mod and run as child processes with RBAC on. Two things are simulated, inside the calling process: the kubelet
// (package kubelet) and a CSI driver (package csi). No container runs; for real nodes, see package lab.
//
// Once Start has returned, a Cluster is safe for concurrent use.
package sandbox
