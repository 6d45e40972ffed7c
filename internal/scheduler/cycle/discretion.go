package cycle

import (
	"errors"
	"strconv"
	"strings"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

var errVolumeLimits = errors.New(names.NodeVolumeLimits + " could not count the volumes on a node, and the scheduler's log says why")

// WithoutForeignNames returns the error that ended a cycle, as the pod's owner may read it.
//
// NodeVolumeLimits fails on any pod of the node whose ephemeral volume has another's claim, and names both, whatever their
// namespace. The framework keeps the plugin's name only in the error's text, so a test of the simulator holds it to that.
func WithoutForeignNames(err error) error {
	if strings.Contains(err.Error(), strconv.Quote(names.NodeVolumeLimits)) {
		return errVolumeLimits
	}
	return err
}
