package snapshot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// MaxFileSize is the largest file that is read. Nesting is bounded by the parsers, at 10,000 levels.
const MaxFileSize = 512 << 20

// stdinPath is the path that stands for standard input.
const stdinPath = "-"

var errTooLarge = fmt.Errorf("it is larger than %d MiB; save one namespace at a time, or read the cluster itself", MaxFileSize>>20)

// DecodeFile returns the objects of a YAML or JSON file, with lists flattened. The path "-" stands for stdin. An error
// names the file and the place.
func DecodeFile(path string, stdin io.Reader) ([]*unstructured.Unstructured, error) {
	if path == stdinPath {
		return Decode(fileName(path), stdin)
	}
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return Decode(path, file)
}

// fileName is what messages call a path.
func fileName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return path
}

// Decode is [DecodeFile] for a stream with a name.
func Decode(name string, r io.Reader) ([]*unstructured.Unstructured, error) {
	documents, err := readDocuments(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects objectList
	for i, document := range documents {
		documents[i].text = nil // It can be freed as soon as it is parsed.
		if err := objects.addDocument(document); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return objects, nil
}

// objectList collects the objects of a file, in order.
type objectList []*unstructured.Unstructured

func (l *objectList) addDocument(d document) error {
	values, err := d.values()
	if err != nil {
		return err
	}
	for i, encoded := range values {
		if err := l.addEncoded(encoded); err != nil {
			return fmt.Errorf("%s: %w", place(d.line, i), err)
		}
	}
	return nil
}

// addEncoded adds what one JSON value holds. A document that is empty, or has only comments, gives no text or null.
func (l *objectList) addEncoded(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	// Unlike the standard library, this keeps whole numbers as int64, as in an object from a client.
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return err
	}
	if value == nil {
		return nil
	}
	return l.add(value, itemType{})
}

// itemType is the type that a list gives to those of its items that state none. The API server's own lists are like
// that: only the NodeList says that its items are Nodes. It is zero outside a list.
type itemType struct {
	apiVersion string
	kind       string
}

// add adds an object, or the items of a list or of an array.
func (l *objectList) add(value any, implied itemType) error {
	switch value := value.(type) {
	case []any:
		return l.addItems(value, implied)
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		_, hasItems := value["items"]
		if hasItems && strings.HasSuffix(object.GetKind(), "List") {
			return l.addList(object)
		}
		return l.addObject(object, implied)
	default:
		return errors.New("it is not a Kubernetes object; give YAML or JSON, as kubectl get -o yaml writes it")
	}
}

func (l *objectList) addList(list *unstructured.Unstructured) error {
	if list.Object["items"] == nil {
		return nil
	}
	items, ok := list.Object["items"].([]any)
	if !ok {
		return errors.New("items is not a list")
	}
	return l.addItems(items, itemType{
		apiVersion: list.GetAPIVersion(),
		kind:       strings.TrimSuffix(list.GetKind(), "List"),
	})
}

func (l *objectList) addItems(items []any, implied itemType) error {
	for i, item := range items {
		if err := l.add(item, implied); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (l *objectList) addObject(object *unstructured.Unstructured, implied itemType) error {
	hasKind := object.GetKind() != ""
	switch {
	case !hasKind && implied.kind != "":
		object.SetAPIVersion(implied.apiVersion)
		object.SetKind(implied.kind)
	case !hasKind && object.Object["items"] != nil:
		return errors.New("the list has no kind; kubectl writes that last, so the file may have been cut short")
	case !hasKind || object.GetAPIVersion() == "":
		return errors.New("the object needs both apiVersion and kind")
	}
	object.SetManagedFields(nil)
	*l = append(*l, object)
	return nil
}
