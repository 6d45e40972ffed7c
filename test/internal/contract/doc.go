// Package contract owns what Berth's tests assume of a kubelet, and of a node-local CSI driver under upstream's sidecars.
//
// The end-to-end tests check it of the real ones and the integration tests of the sandbox's, which keeps the two alike.
// When a simulator gains a behaviour, its check belongs here.
package contract
