// Package lab owns a Kubernetes cluster with real nodes on one Linux machine, with no container engine installed.
//
// The control plane is the sandbox's, with all its controllers. Each node runs a real kubelet, containerd and kube-proxy
// in namespaces of its own (package host). One more host, the hub, runs the control plane and DNS, and routes between the
// nodes, so it can cut a zone off. Nothing in the lab has a route to the outside, and the only way in is a loopback port
// that leads to the API server.
//
// The nodes' programs come from package supply, their images from package image, and their storage from package storage.
// A Lab is safe for concurrent use: each node has a lock, which is held while it starts or stops.
package lab
