// Package compat owns the range of Kubernetes releases that one Berth binary serves: from the one that is compiled in,
// back as far as upstream's components can emulate. It only compares versions. Its callers ask the API server, and act
// on the answer.
package compat
