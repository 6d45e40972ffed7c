// Package cli owns the layout of kubectl berth, and has no code of its own. The commands answer with the scheduler's own
// code, through internal/model and internal/simulate.
//
// Each command is a package, such as audit, capacity, check, explain and plan. The three that change a cluster share the
// package moves, and have their answers in moveplan. Package app lists them all. What they share is in:
//
//	command     the steps of a command, the flags that all have, and the --output flag
//	input       reading a cluster, or the files of --from, and the scheduler's configuration
//	manifest    reading the files of -f, and what controllers would make of them
//	output      JSON and YAML, tables, sheets of labelled fields, and warnings
//	terminal    colour, the escaping of untrusted text, and the progress line
//	completion  the values that a shell offers
//	exit        the exit statuses
//
// # Adding a command
//
// Make a package that is named for the command. Package check is the smallest one to copy. It has three parts:
//
//  1. The answer is a function from a snapshot to a result with JSON tags. It knows nothing of flags or streams, so a
//     test calls it directly. A rule that another program needs belongs in internal/model.
//  2. The printer, in print.go, writes a result for people. Its test compares what it writes with
//     golden files, through internal/fixture/golden.
//  3. cmd.go has the help, the flags, and a runner with the three methods of [berth.dev/berth/internal/cli/command.Runner].
//     Validate checks the flags. Complete works out what they leave unsaid. Run reads, answers and prints. The file
//     exports only NewCommand(*command.Env) *cobra.Command.
//
// Then add one line to app.NewCommand, and rows for bad flags and exit statuses to the tests of app. Run make
// generate, which writes docs/reference/cli.md. What the command reads and prints goes into permissions.md and output.md there.
//
// # What every command keeps to
//
//   - It uses the streams of its Env, never those of the process, and keeps no state in package variables.
//   - The result goes to standard output, and warnings go to standard error, so that -o json can be piped.
//   - Names and messages come from a cluster or a file, and are not trusted. Tables, sheets and warnings escape them.
//     Text that is printed in any other way goes through terminal.Line.
//   - It returns an error and does not print it. If it has worked and its result is bad news, it returns exit.ErrFindings.
//   - Its JSON begins with output.TypeMeta, and within one version fields are only added.
package cli
