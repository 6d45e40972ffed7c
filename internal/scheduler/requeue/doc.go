// Package requeue owns how a waiting pod comes to be tried again. There are two ways.
//
// The scheduler's own way is a queueing hint: a function that is asked, for each event in the cluster, whether it may
// help a pod. hints.go has those that Berth's plugins share. A hint runs under the queue's lock, so it looks only at the
// pod and the event.
//
// Hints cannot serve for Berth's own state. A hint may run before Berth's handler has seen the same event, and a seat
// that ends or a charge that expires is no event at all. So a refused pod subscribes to a [Topic], and whoever changes
// what the topic stands for tells the [Waker].
//
// A refusal that holds for a whole group is worked out by one member, which alone is woken for it. shared.go has that.
//
// The hint for a pod's departure is the one that looks further: at what the waiting pod's last cycle found. See departures.go.
package requeue
