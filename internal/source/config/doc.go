// Package config owns the scheduler's configuration as a whole: the defaults that make a KubeSchedulerConfiguration
// Berth's (defaults.go and profile.go), and the reading of one for the other programs, which must see groups as the
// scheduler does (settings.go). The types of the plugins' arguments are in pkg/apis/config.
//
// [InstallDefaults] changes upstream's process-wide scheme, so a program calls it before it loads a configuration, and
// not beside other uses of that scheme. [FromFile] and [Installed] do so themselves. [Settings] are only read.
package config
