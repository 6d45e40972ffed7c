package check

import "berth.dev/berth/internal/kube/compat"

// version compares the API server's version with those that Berth serves.
func (c *checker) version() {
	if c.fromFile() {
		c.report(Unknown, "a file does not say; Berth serves Kubernetes %s to %s", compat.Oldest(), compat.Newest())
		return
	}
	served, err := compat.Served(c.Server)
	if err != nil {
		c.report(Unknown, "%v", err)
		return
	}
	warning, err := compat.Check(served)
	switch {
	case err != nil:
		c.report(Failed, "%v", err)
	case warning != "":
		c.report(Warning, "%s", warning)
	default:
		c.report(OK, "Kubernetes %s; Berth serves %s to %s", served, compat.Oldest(), compat.Newest())
	}
}
