// Package admin owns what a cluster's administrator does: calls to the API, and runs of kubectl, helm and kubectl-berth.
//
// It uses the kubeconfig that it is given, and never looks for another. It starts no cluster: packages sandbox and lab
// do. An Admin is safe for concurrent use.
package admin
