package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"berth.dev/berth/test/lab"
)

const consoleHelp = "Type cut ZONE, heal ZONE, stop NODE or start NODE."

// console carries out one command a line, and answers each, until its input ends.
func console(ctx context.Context, l *lab.Lab, in io.Reader, out io.Writer) {
	commands := map[string]func(context.Context, string) error{"cut": l.Cut, "heal": l.Heal, "stop": l.StopNode, "start": l.StartNode}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		answer := "Done."
		if len(words) != 2 || commands[words[0]] == nil {
			answer = consoleHelp
		} else if err := commands[words[0]](ctx, words[1]); err != nil {
			answer = err.Error()
		}
		_, _ = fmt.Fprintln(out, answer) // There is nowhere else to say it.
	}
}
