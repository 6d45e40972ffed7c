// Package version owns the number of this Berth, and the line that each program prints for --version. Which versions of
// Kubernetes it serves is internal/kube/compat's business.
package version
