package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/output"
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

// checks are in the order of the report.
var checks = []struct {
	name string
	// needs are the resources without which the check is Unknown, and is not run.
	needs []string
	run   func(*checker)
}{
	{name: "version", run: (*checker).version},
	{name: "topology", run: (*checker).topology, needs: []string{snapshot.Nodes}},
	{name: "binding", run: (*checker).binding, needs: []string{snapshot.Classes}},
	{name: "capacity", run: (*checker).capacity, needs: []string{snapshot.Classes, snapshot.Drivers, snapshot.Capacities}},
	{name: "classes", run: (*checker).classes, needs: []string{snapshot.Classes}},
	{name: "autoscaler", run: (*checker).autoscaler, needs: []string{snapshot.Nodes}},
	{name: "schedulers", run: (*checker).schedulers},
}

// Run runs every check.
func Run(cluster *snapshot.Snapshot, options Options) *Report {
	report := &Report{TypeMeta: output.TypeMeta("Check")}
	for _, check := range checks {
		c := &checker{Snapshot: cluster, Options: options, name: check.name}
		c.reportUnread(check.needs...)
		if len(c.findings) == 0 {
			check.run(c)
		}
		report.Findings = append(report.Findings, c.findings...)
	}
	return report
}

// checker runs one check, and collects its findings.
type checker struct {
	*snapshot.Snapshot
	Options
	name     string
	findings []Finding
}

func (c *checker) report(status Status, format string, args ...any) {
	c.findings = append(c.findings, Finding{Check: c.name, Status: status, Message: fmt.Sprintf(format, args...)})
}

// otherwise reports that all is well, if the check has reported nothing.
func (c *checker) otherwise(format string, args ...any) {
	if len(c.findings) == 0 {
		c.report(OK, format, args...)
	}
}

// reportUnread reports the check as Unknown if any of the resources could not be read whole.
func (c *checker) reportUnread(resources ...string) {
	var causes []string
	for _, resource := range resources {
		if why, missing := c.Missing[resource]; missing {
			causes = append(causes, resource+": "+why)
		} else if c.leftOutOfFile(resource) {
			causes = append(causes, resource+": not in the file")
		}
	}
	if len(causes) > 0 {
		c.report(Unknown, "%s", strings.Join(causes, "; "))
	}
}

// leftOutOfFile reports whether a file has no storage class, or no pod. Most likely the user did not ask kubectl for them.
func (c *checker) leftOutOfFile(resource string) bool {
	switch resource {
	case snapshot.Classes:
		return c.fromFile() && len(c.Classes) == 0
	case snapshot.Pods:
		return c.fromFile() && len(c.Pods) == 0
	default:
		return false
	}
}

func (c *checker) fromFile() bool { return c.Server == nil }
