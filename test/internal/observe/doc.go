// Package observe owns how a test reads what a cluster shows: whether a pod is bound, ready or refused, and how pods are
// spread. The integration tests, the end-to-end tests and the demo share it, so that each word means the same in all.
//
// It only looks at objects that the caller has fetched. How to fetch them, and how long to wait, is each harness's own.
package observe
