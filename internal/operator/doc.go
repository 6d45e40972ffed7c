// Package operator owns what the controllers of berth-operator share. It reconciles nothing itself.
//
//	app          the command: flags, the manager, and the list of kinds
//	scaffold     the controller of ServiceScaffolds
//	certificate  the controller of Certificates, and of each namespace's CA
//	postgres     the controller of PostgresClusters
//
// # Adding a kind
//
// Put its type in pkg/apis/berth, write a package like those, add a line to app/kinds.go, and run make generate. That
// collects the +kubebuilder:rbac markers of these packages for the chart. A marker with namespace=berth-system is for Berth's
// own namespace. Name the new CRD in manifests/chart/templates/crds.yaml, which installs it only with the operator.
//
// # Rules for a controller
//
//   - It remembers nothing. Each pass derives its next step from stored objects, so the process can be killed at any time.
//   - It writes only what differs, and decides what is its own by a read from the API server, never from a cache.
//   - It uses no finalizer, so nothing waits for an operator that has been uninstalled.
//   - What the API server refuses for one object goes into that object's status, and holds up no other.
package operator
