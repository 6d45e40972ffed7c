package lab

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"berth.dev/berth/test/internal/controlplane"
	"berth.dev/berth/test/lab/host"
	"berth.dev/berth/test/lab/image"
)

// MaxNodes is as many as two cores have been seen to carry.
const MaxNodes = 6

// LopsidedNodes returns three zones of different sizes, on which an even spread over nodes is uneven over zones.
func LopsidedNodes() []string { return []string{"a-1", "a-2", "a-3", "b-1", "b-2", "c-1"} }

// nodeName fits the 15 bytes of a network device's name.
var nodeName = regexp.MustCompile(`^([a-z][a-z0-9]{0,9})-[0-9]{1,3}$`)

// node is a node of the lab, running or stopped. Its disks, /var/lib and /var/log, outlast a stop.
type node struct {
	name, zone string
	// number, from 1, is in its addresses.
	number int

	// mu is held while the node starts or stops.
	mu sync.Mutex
	// host is nil while the node is stopped.
	host      *host.Host
	hasImages bool
	retired   bool
}

func newNodes(names []string) ([]*node, error) {
	if len(names) == 0 || len(names) > MaxNodes {
		return nil, fmt.Errorf("%d nodes were named: name 1 to %d", len(names), MaxNodes)
	}
	var nodes []*node
	for i, name := range names {
		match := nodeName.FindStringSubmatch(name)
		if match == nil {
			return nil, fmt.Errorf("a node is named %q: give its zone, of up to 10 small letters and digits, a dash and a number, as in a-1", name)
		}
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("two nodes are named %s", name)
		}
		nodes = append(nodes, &node{name: name, zone: match[1], number: i + 1})
	}
	return nodes, nil
}

func (l *Lab) node(name string) (*node, error) {
	i := slices.IndexFunc(l.nodes, func(n *node) bool { return n.name == name })
	if i < 0 {
		return nil, fmt.Errorf("the lab has no node %q: its nodes are %s", name, strings.Join(l.options.Nodes, ", "))
	}
	return l.nodes[i], nil
}

// retire ends the node for good.
func (n *node) retire() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.retired = true
	if n.host != nil {
		n.host.Close()
		n.host = nil
	}
}

// dir holds the node's configuration and disks.
func (n *node) dir() string { return stateDir + "/nodes/" + n.name }

//go:embed config
var configFiles embed.FS

// writeFiles fills the node's directory, which the real machine knows as dir.
func (n *node) writeFiles(dir string) error {
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "lib"), 0o750), os.MkdirAll(filepath.Join(dir, "log"), 0o750)); err != nil {
		return err
	}
	values := map[string]string{
		"Dir":        n.dir(),
		"PodNetwork": n.podNetwork(),
		"PauseImage": image.Idle.Reference(image.LocalRegistry),
		"CNIPlugins": cacheDir + "/" + debianTree + "/usr/lib/cni",
		"ClientCA":   filepath.Join(stateDir, controlplane.ProxyCertFile),
		"DNS":        hubAddress,
	}
	for _, config := range template.Must(template.ParseFS(configFiles, "config/*")).Templates() {
		var text strings.Builder
		if err := config.Execute(&text, values); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, config.Name()), []byte(text.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}
