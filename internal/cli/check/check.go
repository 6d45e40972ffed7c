// Package check is the preflight: it looks in a snapshot for what would keep Berth from its promises. It uses no API client.
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/kube/compat"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Status is the result of one check.
type Status string

// The statuses. Unknown is for a check whose objects could not be read.
const (
	OK      Status = "OK"
	Unknown Status = "Unknown"
	Warning Status = "Warning"
	Failed  Status = "Failed"
)

// Finding is one result of a check. Unless it is OK, Message says what to do.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
}

// Report holds at least one finding of each check.
type Report struct {
	metav1.TypeMeta `json:",inline"`
	Findings        []Finding `json:"findings"`
}

// Failed reports whether any check did.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status == Failed })
}

// Options describe the scheduler that is, or will be, installed.
type Options struct {
	DefaultPolicy berth.Placement
	// Schedulers are the names of its profiles, and Lease is the name of its lease.
	Schedulers []string
	Lease      string
	// Now is the time of the snapshot. If it is zero, the latest time in the snapshot is taken.
	Now time.Time
}

type checker struct {
	*snapshot.Snapshot
	Options
	name     string
	findings []Finding
}

// Run runs every check.
func Run(s *snapshot.Snapshot, options Options) *Report {
	c := &checker{Snapshot: s, Options: options}
	for _, check := range []struct {
		name  string
		needs []string
		run   func()
	}{
		{"version", nil, c.version},
		{"topology", []string{snapshot.Nodes}, c.topology},
		{"binding", []string{snapshot.Classes}, c.binding},
		{"capacity", []string{snapshot.Classes, snapshot.Drivers, snapshot.Capacities}, c.capacity},
		{"autoscaler", []string{snapshot.Nodes}, c.autoscaler},
		{"schedulers", nil, c.schedulers},
	} {
		c.name = check.name
		if !c.lacking(check.needs...) {
			check.run()
		}
	}
	return &Report{metav1.TypeMeta{APIVersion: output.APIVersion, Kind: "Check"}, c.findings}
}

func (c *checker) report(status Status, format string, args ...any) {
	c.findings = append(c.findings, Finding{c.name, status, fmt.Sprintf(format, args...)})
}

// otherwise reports that all is well, if the check has reported nothing.
func (c *checker) otherwise(format string, args ...any) {
	if len(c.findings) == 0 || c.findings[len(c.findings)-1].Check != c.name {
		c.report(OK, format, args...)
	}
}

// lacking reports the check as Unknown if any of the resources could not be read whole.
func (c *checker) lacking(resources ...string) bool {
	var causes []string
	for _, resource := range resources {
		if why, missing := c.Missing[resource]; missing {
			causes = append(causes, resource+": "+why)
		} else if c.Server == nil && (resource == snapshot.Classes && len(c.Classes) == 0 || resource == snapshot.Pods && len(c.Pods) == 0) {
			causes = append(causes, resource+": not in the file")
		}
	}
	if len(causes) > 0 {
		c.report(Unknown, "%s", strings.Join(causes, "; "))
	}
	return len(causes) > 0
}

func (c *checker) version() {
	if c.Server == nil {
		c.report(Unknown, "a file does not say; Berth serves Kubernetes %s to %s", compat.Oldest(), compat.Newest())
		return
	}
	served, err := compat.Served(c.Server)
	if err != nil {
		c.report(Unknown, "%v", err)
		return
	}
	if warning, err := compat.Check(served); err != nil {
		c.report(Failed, "%v", err)
	} else if warning != "" {
		c.report(Warning, "%s", warning)
	}
	c.otherwise("Kubernetes %s; Berth serves %s to %s", served, compat.Oldest(), compat.Newest())
}
