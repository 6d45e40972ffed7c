// Command reference owns the generated pages of docs/reference: the API, the commands, the chart's values, and the
// metrics and alerts. It takes every description from the place where the thing is defined, so that the two cannot
// differ. The other pages of that folder are written by hand.
//
// Run it from the root of the repository:
//
//	go run ./hack/reference
package main
