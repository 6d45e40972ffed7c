// Package host owns the lab's machines, which it makes out of Linux namespaces. It knows nothing of Kubernetes.
//
// A host has its own processes, mounts, network and name. All hosts of a lab share one user namespace, whose root is an
// ordinary user outside it, so nothing that they do can change the real machine.
//
// A host lives as long as its first process, and that lives as long as a pipe from this program is open. So however this
// program ends, the kernel kills the host's processes, and its mounts and links vanish with the last of them.
package host
