// Package kubelet owns the simulated kubelet of every node in a sandbox.
//
// No container runs. A bound pod is admitted or rejected, becomes Ready once its claims are bound, finishes if it is not
// meant to restart, and goes away when it is deleted. HoldAnnotation lets a test stop a pod at one of those stages. Package
// contract holds all this to what a real kubelet does.
//
// Several workers move pods on at once, each pod under one worker at a time. Admission takes a lock, since two pods may
// want the same room.
package kubelet
