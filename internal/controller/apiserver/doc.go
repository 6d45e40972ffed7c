// Package apiserver owns replicagroups.status.berth.dev, the API behind kubectl get replicagroups, which it serves behind
// the cluster's aggregator. It stores nothing: each request judges its namespaces afresh, so groups can be read and
// listed, but not watched. The cluster decides who a caller is and what they may read.
//
// Every replica answers, and many requests at once. They share only the model, which they read.
package apiserver
