package state

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
)

// foreignDatabase stands for any database in a message that the users of another namespace can read. They may learn that
// it exists, since it is in their way, and nothing else of it.
const foreignDatabase = "a database in another namespace"

// describeTo names the databases of the reader's namespace, in order. All others become one last entry, which does not
// tell how many they are.
func describeTo(namespace string, keys []group.Key) []string {
	own := sets.New[string]()
	anyForeign := false
	for _, key := range keys {
		if key.Namespace == namespace {
			own.Insert(key.Namespace + "/" + key.Name)
		} else {
			anyForeign = true
		}
	}
	names := sets.List(own)
	if anyForeign {
		names = append(names, foreignDatabase)
	}
	return names
}
