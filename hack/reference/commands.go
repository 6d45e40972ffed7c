package main

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/component-base/logs/json/register" // The programs' mains register it, and it adds flags.
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	agent "berth.dev/berth/internal/agent/app"
	cli "berth.dev/berth/internal/cli/app"
	controller "berth.dev/berth/internal/controller/app"
	operator "berth.dev/berth/internal/operator/app"
	scheduler "berth.dev/berth/internal/scheduler/app"
)

var flagHeader = []string{"Flag", "Default", "Description"}

func writeCommands(out *page, _ fs.FS) error {
	// Cobra adds the process's global flags to every command. Here those come from the imports of all the programs.
	pflag.CommandLine = pflag.NewFlagSet("none", pflag.ContinueOnError)

	out.heading(1, "Commands")
	writePlugin(out, cli.NewCommand(genericiooptions.NewTestIOStreamsDiscard()))
	writeCommand(out, 2, controller.NewCommand())
	writeCommand(out, 2, agent.NewCommand())
	writeCommand(out, 2, operator.NewCommand())
	writeScheduler(out, scheduler.NewCommand())
	return nil
}

// writePlugin leaves out the flags that every kubectl command has. One of their defaults is in the home directory, so
// listing them would also make the page differ between machines.
func writePlugin(out *page, root *cobra.Command) {
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	genericclioptions.NewConfigFlags(false).AddFlags(connection)
	isOwn := func(flag *pflag.Flag) bool { return connection.Lookup(flag.Name) == nil }

	out.heading(2, root.CommandPath())
	out.paragraph(root.Long)
	out.paragraph("[Output and exit codes](output.md) describes what it prints. Every command takes kubectl's connection flags,\n" +
		"such as `--kubeconfig`, `--context` and `-n`, and these:")
	out.table(flagHeader, flagRows(root.PersistentFlags(), isOwn))
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() {
			writeCommand(out, 3, command)
		}
	}
}

func writeCommand(out *page, level int, command *cobra.Command) {
	out.heading(level, command.CommandPath())
	out.verbatim("text", cmp.Or(command.Long, command.Short)+"\n\nUsage: "+command.UseLine())
	out.table(flagHeader, flagRows(command.LocalFlags(), func(*pflag.Flag) bool { return true }))
	if command.HasExample() {
		out.verbatim("sh", strings.ReplaceAll("\n"+command.Example, "\n  ", "\n"))
	}
}

// writeScheduler lists only the flags whose defaults are not kube-scheduler's.
func writeScheduler(out *page, command *cobra.Command) {
	stock := pflag.NewFlagSet("stock", pflag.ContinueOnError)
	for _, flags := range options.NewOptions().Flags.FlagSets {
		stock.AddFlagSet(flags)
	}
	differs := func(flag *pflag.Flag) bool {
		original := stock.Lookup(flag.Name)
		return original != nil && original.DefValue != flag.DefValue
	}

	out.heading(2, command.CommandPath())
	out.paragraph(command.Long)
	out.paragraph("`--help` lists them all, and [Configuration](configuration.md) describes the file. Without `--emulated-version`,\n" +
		"Berth follows [the cluster's version](../concepts/limits.md#kubernetes-versions). These flags have other defaults than\n" +
		"kube-scheduler's:")
	out.table(flagHeader, flagRows(command.Flags(), differs))
}

func flagRows(flags *pflag.FlagSet, keep func(*pflag.Flag) bool) [][]string {
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || !keep(flag) {
			return
		}
		argument, usage := pflag.UnquoteUsage(flag)
		name := code(strings.TrimSpace("--" + flag.Name + " " + argument))
		if flag.Shorthand != "" {
			name = code("-"+flag.Shorthand) + ", " + name
		}
		defaultValue := flag.DefValue
		if slices.Contains([]string{"false", "[]"}, defaultValue) {
			defaultValue = ""
		}
		rows = append(rows, []string{name, code(defaultValue), usage})
	})
	return rows
}
