package app

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// saved are the flags that read a saved cluster. They also keep every test from the user's own.
const saved = " --from testdata/cluster.yaml --kubeconfig " + os.DevNull + " "

type result struct {
	status         int
	stdout, stderr string
}

// run runs the program with a command line, which is split at spaces.
func run(t *testing.T, line, stdin string) result {
	t.Helper()
	streams, in, stdout, stderr := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	status := Run(t.Context(), strings.Fields(line), streams)
	return result{status: status, stdout: stdout.String(), stderr: stderr.String()}
}

func podAsking(cpu string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: new}\n" +
		"spec: {schedulerName: berth, containers: [{name: main, image: db, resources: {requests: {cpu: " + cpu + "}}}]}"
}

func TestTheExitStatusSaysWhetherThereAreFindings(t *testing.T) {
	const unanswered = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, creationTimestamp: '2026-01-01T12:00:00Z'}\n" +
		"spec: {schedulerName: birth}\n---\n" +
		"apiVersion: v1\nkind: Pod\nmetadata: {name: later, creationTimestamp: '2026-01-01T13:00:00Z'}"
	const crashed = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: lab, labels: {berth.dev/group: p}}\n" +
		"spec: {nodeName: a1}\nstatus: {containerStatuses: [{name: main, restartCount: 3}]}"
	for name, tc := range map[string]struct {
		line, stdin string
		wantStatus  int
		// wantOut is part of standard output.
		wantOut string
	}{
		"a group at risk":        {line: "audit", wantStatus: 1, wantOut: "2 groups: 1 AtRisk, 1 Limited."},
		"the same as JSON":       {line: "audit -o json", wantStatus: 1, wantOut: `"kind": "Audit"`},
		"the same as a page":     {line: "audit -o html", wantStatus: 1, wantOut: "<!doctype html>"},
		"the same in colour":     {line: "audit --color always", wantStatus: 1, wantOut: "\x1b[31mAtRisk"},
		"-A outranks -n":         {line: "audit -n billing -A", wantStatus: 1, wantOut: "2 groups"},
		"another namespace":      {line: "audit -n billing", wantOut: "1 group: 1 Limited."},
		"another label":          {line: "audit -l berth.dev/group=ledger", wantOut: "1 group: 1 Limited."},
		"a loss that is fatal":   {line: "audit -n billing --lose-node c1", wantStatus: 1, wantOut: "Without c1 (1 node): 1 Down."},
		"a loss that is not":     {line: "audit -n billing --lose topology.kubernetes.io/zone=a", wantOut: "1 Unaffected."},
		"a group that is down":   {line: "audit -n lab --from -", stdin: crashed, wantStatus: 1, wantOut: "Health: 1 Down."},
		"that is not asked for":  {line: "audit -n lab --from - --fail-on AtRisk", stdin: crashed, wantOut: "Health: 1 Down."},
		"failing on nothing":     {line: "audit --fail-on None", wantOut: "1 AtRisk"},
		"failing on a list":      {line: "audit -n billing --fail-on down,LIMITED", wantStatus: 1, wantOut: "1 Limited"},
		"failing on two flags":   {line: "audit -n billing --fail-on Limited --fail-on Down", wantStatus: 1, wantOut: "1 Limited"},
		"the room that is left":  {line: "capacity", wantOut: "ALLOCATABLE"},
		"that room as JSON":      {line: "capacity -o json", wantOut: `"kind": "Capacity"`},
		"that room as bars":      {line: "capacity --color always", wantOut: "·····"},
		"checks that pass":       {line: "check -o yaml", wantOut: "kind: Check"},
		"a check that fails":     {line: "check --from -", stdin: unanswered, wantStatus: 1, wantOut: "Failed"},
		"an explanation":         {line: "explain pod/db-0 -n shop", wantOut: "shop/db-0, on node a1"},
		"an explanation as JSON": {line: "explain db-0 -n shop -o json", wantOut: `"kind": "Explanation"`},
		"a plan that fits":       {line: "plan -f -", stdin: podAsking("1"), wantOut: "default/new: 1 of 1 pod would run"},
		"room for more":          {line: "capacity -f -", stdin: podAsking("1"), wantOut: "more would fit safely"},
		"no room for more":       {line: "capacity -f - -o json", stdin: podAsking("64"), wantStatus: 1, wantOut: `"fit": 0`},
		"a drain that is fatal":  {line: "plan --drain c1 -o json", wantStatus: 1, wantOut: `"kind": "DrainPlan"`},
		"a move not allowed":     {line: "move pod/db-0 -n shop --dry-run", wantStatus: 1, wantOut: "shop/db-0 ("},
		"a repair as JSON":       {line: "repair --dry-run -o json", wantStatus: 1, wantOut: `"kind": "MovePlan"`},
		"nothing to repair":      {line: "repair -n billing --dry-run -o json", wantOut: `"moves": []`},
		"an evacuation":          {line: "evacuate -l topology.kubernetes.io/zone=a --dry-run", wantStatus: 1, wantOut: "Cordon:\n  a1\n"},
		"a plan that does not":   {line: "plan -f - -o yaml", stdin: podAsking("64"), wantStatus: 1, wantOut: "kind: Plan"},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, tc.line+saved, tc.stdin)
			if got.status != tc.wantStatus || !strings.Contains(got.stdout, tc.wantOut) {
				t.Errorf("got %+v, want status %d and %q", got, tc.wantStatus, tc.wantOut)
			}
			if strings.Contains(got.stderr, "error:") {
				t.Errorf("an error was printed: %s", got.stderr)
			}
		})
	}
}

func TestASlipIsRefusedWithWhatToDo(t *testing.T) {
	for line, want := range map[string]string{
		"audit --nonsense":           "unknown flag: --nonsense; see kubectl berth audit --help",
		"audit --color red":          `--color is "red"; use auto, always or never`,
		"audit --chunk-size -1":      "--chunk-size is -1; use 0 or more",
		"audit -o xml":               `--output is "xml"; use wide, json, yaml or html`,
		"audit -l a=b=c":             "--selector: ",
		"audit --lose a":             `--lose is "a"; give a node label as KEY=VALUE`,
		"audit --lose =a":            `--lose is "=a"; give a node label as KEY=VALUE`,
		"audit --fail-on Safe":       `--fail-on is "Safe"; use any of AtRisk, Limited, Unknown, Down, Degraded, or none`,
		"audit --fail-on=":           `--fail-on is ""; use any of `,
		"audit --fail-on none,down":  "--fail-on has both none and Down; give none alone",
		"audit --lose-node d1":       `there is no node "d1"`,
		"audit --config absent.yaml": "--config absent.yaml: ",
		"audit shop":                 `unknown command "shop"`,
		"capacity -o html":           `--output is "html"; use wide, json or yaml`,
		"capacity -l a=b=c":          "--selector: ",
		"capacity -l a=b":            "no node matches a=b",
		"check -o wide":              `--output is "wide"; use json or yaml`,
		"explain":                    "name one pod, as in: ",
		"explain db-0 db-1":          "name one pod, as in: ",
		"explain db-0 -o html":       `--output is "html"; use wide, json or yaml`,
		"explain sts/db":             "sts/db is not a pod; ",
		"explain db-0":               "no pod db-0 in namespace default; try -n shop",
		"explain db-9\x1b -n shop":   "no pod db-9\ufffd in namespace shop; for one that is not created yet, use kubectl berth plan",
		"plan":                       "give the manifest with -f, as in: ",
		"plan -f a.yaml b.yaml":      "give the manifest with -f, as in: ",
		"plan -f - -o html":          `--output is "html"; use wide, json or yaml`,
		"plan --drain a1 b1":         `"b1" has no flag; give each node its own --drain`,
		"capacity --limit 0":         "--limit is 0; use 1 to 10000",
		"capacity -f - -l a=b":       "-f counts on all the nodes",
		"plan --drain d1":            `there is no node "d1"`,
		"plan --without a":           `--without is "a"; give a node label as KEY=VALUE`,
		"plan --without zone=a":      `no node has the label "zone"; give the whole key`,
		"plan -f -":                  "the manifest has no StatefulSet, Pod, Deployment, claim or operator's resource",
		"plan -f - --from -":         "-f and --from cannot both read standard input",
	} {
		t.Run(line, func(t *testing.T) {
			got := run(t, line+saved, "")
			if got.status != 2 || got.stdout != "" || !strings.HasPrefix(got.stderr, "error: "+want) {
				t.Errorf("got %+v, want status 2 and only the error %q", got, want)
			}
		})
	}
}

func TestASlipInAMoveIsRefusedWithWhatToDo(t *testing.T) {
	for line, want := range map[string]string{
		"move":                         "name one pod, as in: ",
		"move sts/db":                  `"sts/db" is not a pod; `,
		"move db-0":                    "no pod or member db-0 in namespace default; try -n shop",
		"move db-0 --to c":             `--to is "c"; give a node label as KEY=VALUE`,
		"move db-0 --to a=b/c":         `--to is "a=b/c"; give a node label as KEY=VALUE`,
		"move db-0 --to a=b --to a=c":  "--to has two values for a",
		"move db-0 --undo --to a=b":    "--undo takes a member back to its old volumes",
		"move db-0 --undo":             "no MemberMove in namespace default is named db-0",
		"move db-0 --timeout -1s":      "--timeout is -1s; use 0 or more",
		"repair --dry-run=false --yes": "--from reads a file, in which nothing can be moved; add --dry-run",
		"repair -l a=b=c":              "--selector: ",
		"repair -o wide":               `--output is "wide"; use json or yaml`,
		"evacuate":                     "name the nodes or give -l, and not both",
		"evacuate a1 -l a=b":           "name the nodes or give -l, and not both",
		"evacuate a1 -n shop":          "evacuate moves the members of all namespaces",
		"evacuate d1":                  `there is no node "d1"`,
		"evacuate -l a=b":              "no node matches a=b",
	} {
		t.Run(line, func(t *testing.T) {
			command, rest, _ := strings.Cut(line, " ")
			got := run(t, command+" --dry-run "+rest+saved, "")
			if got.status != 2 || got.stdout != "" || !strings.HasPrefix(got.stderr, "error: "+want) {
				t.Errorf("got %+v, want status 2 and only the error %q", got, want)
			}
		})
	}
}

func TestCompletionsComeFromTheSavedCluster(t *testing.T) {
	for name, tc := range map[string]struct {
		// typed is what comes before the word to complete.
		typed string
		want  string
	}{
		"formats":    {typed: "check" + saved + "-o", want: "json yaml"},
		"colours":    {typed: "check" + saved + "--color", want: "auto always never"},
		"namespaces": {typed: "audit" + saved + "-n", want: "billing shop"},
		"nodes":      {typed: "audit" + saved + "--lose-node", want: "a1 b1 c1"},
		"findings":   {typed: "audit" + saved + "--fail-on", want: "AtRisk Limited Unknown Down Degraded none"},
		"domains": {
			typed: "audit" + saved + "--lose",
			want:  "topology.kubernetes.io/zone=a topology.kubernetes.io/zone=b topology.kubernetes.io/zone=c",
		},
		"the pods of a namespace": {typed: "explain" + saved + "-n shop", want: "db-0 db-1 db-2"},
		"the pods to move":        {typed: "move" + saved + "-n shop", want: "db-0 db-1 db-2"},
		"no pod to undo":          {typed: "move" + saved + "-n shop --undo"},
		"further nodes":           {typed: "evacuate" + saved + "b1", want: "a1 c1"},
		"no second pod":           {typed: "explain" + saved + "-n shop db-0"},
		"nothing from a pipe":     {typed: "audit" + saved + "--from - --lose-node"},
		"nothing after an error":  {typed: "audit" + saved + "--from absent.yaml --lose-node"},
	} {
		t.Run(name, func(t *testing.T) {
			// Narrowing the values down is left to the shell, so any word will do. The last line says to offer no files.
			got := strings.Fields(run(t, "__complete "+tc.typed+" x", "").stdout)
			if diff := cmp.Diff(strings.Fields(tc.want+" :4"), got, cmpopts.SortSlices(strings.Compare)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAListIsCompletedAfterAComma(t *testing.T) {
	got := strings.Fields(run(t, "__complete audit"+saved+"--fail-on atrisk,Down,", "").stdout)
	want := []string{"atrisk,Down,Limited", "atrisk,Down,Unknown", "atrisk,Down,Degraded", ":4"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAuditWarnsOfAnIgnoredPolicy(t *testing.T) {
	const policy = "apiVersion: berth.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec: {selector: {matchLabels: {app: 'db '}}}"
	got := run(t, "audit --from - --kubeconfig "+os.DevNull, policy)
	if want := "Warning: in namespace default, PlacementPolicy p is invalid"; got.status != 0 || !strings.Contains(got.stderr, want) {
		t.Errorf("got status %d and %q, want 0 and %q", got.status, got.stderr, want)
	}
}

func TestAnAuditWithoutGroupsSaysSoOnStandardError(t *testing.T) {
	got := run(t, "audit -n empty"+saved, "")
	if got.status != 0 || got.stdout != "" || !strings.HasPrefix(got.stderr, "No groups found in namespace empty") {
		t.Errorf("got %+v, want status 0 and only a note on standard error", got)
	}
}
