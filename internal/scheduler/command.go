// Package scheduler is the berth-scheduler command.
package scheduler

import (
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"berth.dev/berth/internal/profile"
)

// NewCommand returns upstream's command with Berth's plugins and defaults.
func NewCommand() *cobra.Command {
	profile.InstallDefaults()
	var plugins []app.Option
	for name, factory := range profile.Registry() {
		plugins = append(plugins, app.WithPlugin(name, factory))
	}
	cmd := app.NewSchedulerCommand(plugins...)
	cmd.Use = "berth-scheduler"
	cmd.Long = `Berth is a second Kubernetes scheduler, for databases. It runs beside the default
scheduler and places the pods that set "schedulerName: berth", so that a database
survives the loss of a zone, rack or node, its volumes fit, and a restarted member
gets back to its data. It takes kube-scheduler's flags and configuration file.`
	// A flag that is not given leaves the configuration's default in force, so only the help needs correcting.
	for name, value := range map[string]string{
		"leader-elect-resource-name":      profile.LeaseName,
		"leader-elect-resource-namespace": profile.LeaseNamespace,
		"kube-api-qps":                    strconv.Itoa(profile.QPS),
		"kube-api-burst":                  strconv.Itoa(profile.Burst),
	} {
		cmd.Flags().Lookup(name).DefValue = value
	}
	return cmd
}
