// Package terminal owns every control character that kubectl berth writes: it colours text, draws the progress line, and
// keeps text from a cluster or a file from steering the terminal. It does not lay anything out; package output does.
package terminal
