package recognise

import (
	"regexp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// export matches a line of a shell script that exports one plain word, with or without quotes.
var export = regexp.MustCompile(`(?m)^\s*export (\w+)=["']?([\w.-]+)["']?\s*$`)

// exported returns the variables that a container's command or arguments export with a literal value. Some charts set them
// there and not in env, so as to set them for one pod only.
func exported(container *v1.Container) map[string]string {
	variables := map[string]string{}
	for _, script := range slices.Concat(container.Command, container.Args) {
		for _, found := range export.FindAllStringSubmatch(script, -1) {
			variables[found[1]] = found[2]
		}
	}
	return variables
}
