// Package controller owns the pattern that Berth's controllers follow, and the few types that they share. It reconciles
// nothing itself.
//
// # The packages
//
//	app           the command: flags, the manager, the list of controllers, and the servers
//	groups        the model of the cluster's groups, and the sources that say when it changes
//	placeholder   the controller that keeps a member's room from the default scheduler
//	policystatus  the controller that writes the status of policies and keeps their disruption budgets
//	autoscaler    which autoscaler the cluster has
//	noderequest   the controller that asks it for the nodes that members lack
//	protection    the controllers that keep it from members' data
//	mover         the controller that carries out MemberMoves
//	webhook       the admission webhooks
//	apiserver     the API behind kubectl get replicagroups
//	certificate   the certificate of those two, and the API server's trust in it
//
// # Adding a controller
//
// A controller is a package with these files, and one more for each concept of its own.
//
//	doc.go         what it owns, what its key is, and its concurrency rules
//	reconciler.go  the Reconciler struct, which embeds [Dependencies], and Reconcile
//	setup.go       SetupWithManager, and the +kubebuilder:rbac markers
//	events.go      the Events that it records
//	metrics.go     its metrics
//
// Write those, add one line to the list in app/controllers.go, and run make generate. Test it with package
// controllertest, which runs the real manager, caches and queues against a cluster in memory.
//
// If it brings a kind of its own, put the types in pkg/apis/berth, from which make generate writes the CRDs. Add any other
// API group to the schemes in app/manager.go and controllertest/cluster.go, and list a status subresource in the latter.
// If it must ask whether a pod would fit, allow internal/simulate for its package under depguard in .golangci.yaml.
//
// # Keys and sources
//
// SetupWithManager uses controller-runtime's builder. What it watches follows from the key that Reconcile is called with.
//
//	an object     For and Owns, as in any controller-runtime project
//	a namespace   [groups.NamespaceSource], as in policystatus
//	a database    [groups.DatabaseSource], as in placeholder
//
// Only the leader starts sources and reconciles. The other replicas are standbys: their caches run, so that they can
// serve and take over at once. A controller that must know what happened before it led observes the model, as with
// [groups.Model.ObservePods], and does its start-up work in [replica.AfterSync]. Both run on every replica, and neither may write
// to the cluster.
//
// # Reconcile
//
// Reconcile reads as a list of steps: read, decide, write, and say when to come back. It takes the time from the injected
// clock. Its reads come from caches that may be behind, so a conflict, or an object that already exists, is no fault.
// It writes only what differs. The client has no rate limit, so a controller paces its own writes by namespace, and one
// tenant cannot hold up another.
//
// # Logs and Events
//
// Each decision is logged with its object, its group and its reason. Creating or deleting an object is logged at verbosity
// 0, any other write at 2, and a decision that changes nothing at 4.
//
// An Event tells a tenant that Berth has created or deleted something for them, or has failed to. The recorder folds the
// repeats of an Event into one object, but only while its references are equal. So pass references without a resource
// version, and give no UID for an object that a loop could make again and again. That bounds the Events of any loop.
//
// # Permissions
//
// make generate collects the +kubebuilder:rbac markers of these packages in manifests/chart/files/zz_generated.rbac.yaml,
// and the chart grants them to the controller. A marker with namespace=berth-system is for Berth's own namespace, whatever
// that is called. A marker with a roleName is granted only when the chart's values turn that part on:
// manifests/chart/templates/controller/_rules.tpl has the names. What the scheduler needs too, such as reading policies
// and operators' resources, is written by hand in manifests/chart/templates/_rules.tpl.
package controller
