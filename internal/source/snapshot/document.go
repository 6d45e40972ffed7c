package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// lookahead is how far the decoder looks for the brace that begins JSON. It allocates twice that for each document.
const lookahead = 256

var lineFeed = []byte("\n")

// document is the text between two lines "---". It holds one YAML value, or any number of JSON values.
type document struct {
	text []byte
	// line is where the text begins in its file, counted from 1.
	line int
}

// readDocuments splits a file into its documents.
func readDocuments(r io.Reader) ([]document, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	hasSeparator := bytes.HasPrefix(text, []byte("---")) || bytes.Contains(text, []byte("\n---"))
	if !hasSeparator {
		// The largest files are one List, which the reader would copy line by line.
		return []document{{text: text, line: 1}}, nil
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	var documents []document
	line := 1
	for {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, fmt.Errorf("after line %d: %w", line, err)
		}
		documents = append(documents, document{text: text, line: line})
		line += bytes.Count(text, lineFeed) + 1 // The reader drops the separator.
	}
}

// readText returns a file as UTF-8 in which every line ends with a line feed. YAML also allows a carriage return alone,
// but the reader of documents would not see a separator after one.
func readText(r io.Reader) ([]byte, error) {
	limited := &io.LimitedReader{R: r, N: MaxFileSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if limited.N == 0 {
		return nil, errTooLarge
	}
	if bytes.ContainsRune(text, '\r') {
		text = bytes.ReplaceAll(text, []byte("\r\n"), lineFeed)
		text = bytes.ReplaceAll(text, []byte("\r"), lineFeed)
	}
	return text, nil
}

// values returns the document's values as JSON, by the decoder that kubectl uses.
func (d document) values() ([]json.RawMessage, error) {
	var decoder interface{ Decode(into any) error } = utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(d.text), lookahead)
	if d.isArray() {
		// That decoder would take an array for YAML, which costs several times the time and memory.
		decoder = json.NewDecoder(bytes.NewReader(d.text))
	}
	var values []json.RawMessage
	for {
		var next json.RawMessage
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return values, d.checkNothingLost(values)
		}
		if err != nil {
			return nil, d.locate(err, len(values))
		}
		values = append(values, next)
	}
}

// isArray reports whether the document is a bare list of objects, as jq writes it. kubectl reads no such thing.
func (d document) isArray() bool { return bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("[")) }

// checkNothingLost refuses a document of which the decoder has silently passed over a part.
func (d document) checkNothingLost(values []json.RawMessage) error {
	switch {
	case len(values) == 0 || d.isArray():
		return nil
	case utilyaml.IsJSONBuffer(d.text):
		return d.checkAppended(values)
	default:
		return d.checkKeys()
	}
}

// checkAppended refuses JSON objects that follow one with a slip, such as a trailing comma. The decoder reads the faulty
// object as YAML, and then ignores the rest of the document.
func (d document) checkAppended(values []json.RawMessage) error {
	text := bytes.TrimSpace(d.text)
	last := len(values) - 1
	allJSON := bytes.HasSuffix(text, values[last]) // JSON is returned as it was written.
	objects := 1 + bytes.Count(text, []byte("\n{"))
	if allJSON || objects <= len(values) {
		return nil
	}
	return fmt.Errorf(`%s: it is not valid JSON; correct it, or put a line "---" before the next object`, place(d.line, last))
}

// checkKeys refuses a YAML document that has a key of its outermost map twice. That is two objects with no "---" between
// them, of which the decoder keeps only the second.
//
// The decoder's strict mode cannot do this. It would also refuse a key that overrides a merge key's, and the repeated
// labels that charts often render, both of which kubectl accepts.
func (d document) checkKeys() error {
	seen := sets.New[string]()
	line := d.line
	for text := range bytes.Lines(d.text) {
		if key := outermostKey(text); key != "" {
			if seen.Has(key) {
				return fmt.Errorf(`line %d: key %.100q already set; remove one, or put a line "---" between two documents`, line, key)
			}
			seen.Insert(key)
		}
		line++
	}
	return nil
}

// outermostKey returns the key with which an unindented line begins, or "".
func outermostKey(line []byte) string {
	const startsOfOtherLines = " \t#-<" // Indentation, a comment, an item and a merge key.
	if strings.IndexByte(startsOfOtherLines, line[0]) >= 0 {
		return ""
	}
	key, _, found := bytes.Cut(line, []byte(":"))
	if !found {
		return ""
	}
	return string(bytes.Trim(key, `"' `))
}

// place names, for a message, the value with the given index in the document that begins at a line.
func place(line, index int) string {
	if index == 0 {
		return fmt.Sprintf("document at line %d", line)
	}
	return fmt.Sprintf("document at line %d, value %d", line, index+1)
}

// locate words the decoder's error for the value with the given index. Its lines count from the top of the file, where
// the decoder counts lines or bytes from the top of the document.
func (d document) locate(err error, index int) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		end := len(bytes.TrimRight(d.text, "\n"))
		return fmt.Errorf("line %d: the JSON ends early; the file may have been cut short", d.lineAt(end))
	}
	if wrapped, ok := errors.AsType[utilyaml.JSONSyntaxError](err); ok {
		err = wrapped.Err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", d.lineAt(int(syntax.Offset)-1), syntax)
	}

	// YAML's errors have their line only in their text, and may quote any amount of the input.
	message := strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
	message = strings.TrimPrefix(message, "yaml: ")
	message, _, _ = strings.Cut(message, "\n")
	var line int
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, cause, _ := strings.Cut(message, ": ")
		return fmt.Errorf("line %d: %.300s", d.line+line-1, cause)
	}
	return fmt.Errorf("%s: %.300s", place(d.line, index), message)
}

// lineAt returns the line of the file that has a byte of the document.
func (d document) lineAt(offset int) int {
	before := d.text[:min(offset, len(d.text))]
	return d.line + bytes.Count(before, lineFeed)
}
