// Package e2e owns the tests of Berth, installed with its chart, on real nodes: under real kubelets, a real CSI
// provisioner, a real etcd and the real CloudNativePG operator.
//
// The tests skip unless they are given a cluster. With -lab they start one (package lab). With -kubeconfig they use that
// one, which must be fit to throw away: they install programs on it, fill its nodes and drain one. Only in a lab of their
// own can they cut a zone off or stop a node.
//
// The tests of the runbooks take their commands from the pages in docs/tasks: see harness_reader_test.go.
//
// The tests run one after another, because each disturbs the whole cluster. The files named harness_*_test.go are the
// harness, and the others are named for what they test.
package e2e
