package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// MaxFileSize is the largest file that is read. Nesting is bounded by the parsers, at 10,000 levels.
const MaxFileSize = 512 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB; save one namespace at a time, or read the cluster itself", MaxFileSize>>20)

// DecodeFile returns the objects of a YAML or JSON file, with lists flattened. The path "-" stands for stdin. An error
// names the file and the place.
func DecodeFile(path string, stdin io.Reader) ([]*unstructured.Unstructured, error) {
	if path == "-" {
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

func fileName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// Decode is [DecodeFile] for a stream with a name.
func Decode(name string, r io.Reader) ([]*unstructured.Unstructured, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	text = lineEnd.ReplaceAll(text, []byte("\n"))
	var d decoder
	switch start := bytes.TrimSpace(text); {
	case err != nil:
	case limited.N == 0:
		err = errTooLarge
	case bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")):
		err = d.readJSON(text)
	default:
		err = d.readYAML(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return d.objects, nil
}

// lineEnd matches the other line ends of YAML. Its reader splits documents only at a line feed.
var lineEnd = regexp.MustCompile(`\r\n?`)

type decoder struct{ objects []*unstructured.Unstructured }

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func (d *decoder) readJSON(text []byte) error {
	stream := json.NewDecoder(bytes.NewReader(text))
	for line, read := 1, 0; ; {
		var document json.RawMessage
		var syntax *json.SyntaxError
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &syntax):
			// A decoder's offset leaves out the space between documents, so the rest is scanned again.
			errors.As(json.Unmarshal(text[read:], &document), &syntax)
			return fmt.Errorf("line %d: %w", line+countLines(text[read:read+int(syntax.Offset)-1]), syntax)
		case err != nil:
			return fmt.Errorf("line %d: the JSON ends early; the file may have been cut short", 1+countLines(bytes.TrimRight(text, "\r\n")))
		}
		end := int(stream.InputOffset())
		line, read = line+countLines(text[read:end]), end
		if err := d.document(document, line-countLines(document)); err != nil {
			return err
		}
	}
}

func (d *decoder) readYAML(text []byte) error {
	stream := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		document, err := stream.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("after line %d: %w", line, err)
		}
		converted, err := yaml.YAMLToJSON(document)
		if err != nil {
			return yamlError(document, line, err)
		}
		if err := repeatedKey(document, line); err != nil {
			return err
		}
		if err := d.document(converted, line); err != nil {
			return err
		}
		line += countLines(document) + 1
	}
}

// topKey matches a line that starts an entry of a document's outermost map.
var topKey = regexp.MustCompile(`^["']?(\w+)["']? *:\s`)

// repeatedKey refuses two objects with no "---" between them, of which only the second would be seen.
func repeatedKey(document []byte, line int) error {
	seen := map[string]bool{}
	for text := range bytes.Lines(document) {
		if match := topKey.FindSubmatch(text); match != nil {
			key := string(match[1])
			if seen[key] {
				return fmt.Errorf(`line %d: key %.100q already set; remove one, or put a line "---" between two documents`, line, key)
			}
			seen[key] = true
		}
		line++
	}
	return nil
}

// yamlError gives a document's error with lines that count from the top of the file.
func yamlError(document []byte, line int, err error) error {
	if line > 1 {
		_, err = yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), line-1), document...))
	}
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	message, _, _ = strings.Cut(message, "\n")
	if !strings.HasPrefix(message, "line ") {
		return fmt.Errorf("document at line %d: %.300s", line, message)
	}
	return fmt.Errorf("%.300s", message)
}

func (d *decoder) document(encoded []byte, line int) error {
	var value any
	err := utiljson.Unmarshal(encoded, &value)
	if err == nil && value != nil {
		err = d.add(value, "", "")
	}
	if err != nil {
		return fmt.Errorf("document at line %d: %w", line, err)
	}
	return nil
}

// add adds an object, or the items of a list. Those of a list from the API itself have their kind only on the list.
func (d *decoder) add(value any, apiVersion, kind string) error {
	items, isList := value.([]any)
	fields, isObject := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if _, ok := fields["items"]; ok && strings.HasSuffix(object.GetKind(), "List") {
		items, isList = fields["items"].([]any)
		if !isList && fields["items"] != nil {
			return errors.New("items is not a list")
		}
		isList, apiVersion, kind = true, object.GetAPIVersion(), strings.TrimSuffix(object.GetKind(), "List")
	}
	switch {
	case isList:
		for i, item := range items {
			if err := d.add(item, apiVersion, kind); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	case !isObject:
		return errors.New("it is not a Kubernetes object; give YAML or JSON, as kubectl get -o yaml writes it")
	case object.GetKind() == "" && kind != "":
		object.SetAPIVersion(apiVersion)
		object.SetKind(kind)
	case object.GetKind() == "" && fields["items"] != nil:
		return errors.New("the list has no kind; kubectl writes that last, so the file may have been cut short")
	case object.GetKind() == "" || object.GetAPIVersion() == "":
		return errors.New("the object needs both apiVersion and kind")
	}
	unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	d.objects = append(d.objects, object)
	return nil
}
