package runbook

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestCommandsAreReadWholeAndEachOnce(t *testing.T) {
	markdown := strings.ReplaceAll(`Text with ~kubectl inline~.

1. A step.

   ~~~console
   $ kubectl get pods
   db-0
   $ kubectl apply -f - <<END
   kind: Pod
   END
   created
   ~~~

~~~yaml
no: command
~~~

~~~sh
# A comment.
helm upgrade \
  --wait
kubectl get pods -A
~~~

~~~console
$ kubectl get pods
db-1
~~~
`, "~", "`")
	page, err := Read(fstest.MapFS{Dir + "/page.md": {Data: []byte(markdown)}}, "page.md")
	if err != nil {
		t.Fatal(err)
	}
	want := []*Command{
		{Text: "kubectl get pods", Shown: "db-0\ndb-1\n"},
		{Text: "kubectl apply -f - <<END\nkind: Pod\nEND", Shown: "created\n"},
		{Text: "helm upgrade \\\n  --wait"},
		{Text: "kubectl get pods -A"},
	}
	if diff := cmp.Diff(want, page.Commands); diff != "" {
		t.Errorf("the commands differ (-want +got):\n%s", diff)
	}
	for fragment, isFound := range map[string]bool{"kubectl get pods": true, "helm": true, "kubectl": false, "inline": false} {
		if _, err := page.Find(fragment); (err == nil) != isFound {
			t.Errorf("Find(%q) gives %v", fragment, err)
		}
	}
}
