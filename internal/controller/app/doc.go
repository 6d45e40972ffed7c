// Package app owns the berth-controller command: its flags, the controller-runtime manager, the list of controllers, and
// the servers with their certificate. It only wires these together, and decides nothing about any group.
//
// Every replica runs the caches, the webhooks and the API. Only the one that holds the lease runs the controllers.
package app
