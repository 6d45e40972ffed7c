// Package controlplane owns the credentials and the flags that the control planes of the sandbox and the lab share.
//
// It starts no program. Each function takes the directory of WriteCredentials, by the path at which the program sees it.
package controlplane
