package patroni

import (
	"encoding/json"
	"fmt"
	"strings"
)

// KeyHistory is in Config. It lists the timelines that have ended. No instance on one of those wins an election.
const KeyHistory = "history"

// ExtendHistory adds to that list the later timelines in one of PostgreSQL's own files of history. Patroni fills in the rest of
// each entry, and so it does with a list that could not be read.
func ExtendHistory(recorded, file string) (string, error) {
	var entries [][]json.RawMessage
	last := 0
	if json.Unmarshal([]byte(recorded), &entries) != nil {
		entries = nil
	}
	if len(entries) > 0 && len(entries[len(entries)-1]) > 0 {
		_ = json.Unmarshal(entries[len(entries)-1][0], &last) // Otherwise all are later.
	}

	for line := range strings.Lines(file) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var timeline int
		var high, low uint64
		if _, err := fmt.Sscanf(line, "%d %X/%X", &timeline, &high, &low); err != nil {
			return "", fmt.Errorf("reading %q in a file of history: %w", line, err)
		}
		if timeline > last {
			entries = append(entries, []json.RawMessage{fmt.Append(nil, timeline), fmt.Append(nil, high<<32|low), []byte(`"promoted"`)})
		}
	}
	extended, err := json.Marshal(entries)
	return string(extended), err
}
