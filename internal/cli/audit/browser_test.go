package audit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// browser is a page in headless Chromium, driven over the DevTools pipe, so that no port is opened.
type browser struct {
	t       *testing.T
	in      *bufio.Reader
	out     *os.File
	session string
	calls   int
	loaded  bool
	// trouble lists the page's exceptions, dialogs and requests for anything but itself.
	trouble []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openPage(t *testing.T, report *Report) *browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	dir := t.TempDir()
	page, err := os.Create(filepath.Clean(filepath.Join(dir, "audit.html")))
	must(t, err)
	must(t, report.WriteHTML(page))
	must(t, page.Close())

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
		"--user-data-dir=" + filepath.Join(dir, "profile"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	commands, out, err := os.Pipe()
	must(t, err)
	in, replies, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(chromium, args...) //nolint:gosec // The arguments are the test's own.
	cmd.ExtraFiles, cmd.Env = []*os.File{commands, replies}, append(os.Environ(), "HOME="+dir)
	// Wait returns once all its helpers have closed this too, and so have stopped writing to the directory.
	cmd.Stderr, cmd.WaitDelay = io.Discard, 10*time.Second
	must(t, cmd.Start())
	_, _ = commands.Close(), replies.Close()
	t.Cleanup(func() {
		_, _ = out.Close(), in.Close() // Chromium ends with its pipe.
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
	must(t, in.SetReadDeadline(time.Now().Add(3*time.Minute)))

	b := &browser{t: t, in: bufio.NewReader(in), out: out}
	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", object{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Runtime", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setDeviceMetricsOverride", object{"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Page.navigate", object{"url": "file://" + page.Name()}, nil)
	for !b.loaded {
		b.receive()
		b.loaded = b.loaded && b.eval(`location.protocol`) == "file:"
	}
	t.Cleanup(func() {
		if len(b.trouble) > 0 {
			t.Errorf("the page misbehaved: %q", b.trouble)
		}
	})
	return b
}

type object = map[string]any

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (b *browser) receive() (m message) {
	b.t.Helper()
	text, err := b.in.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Page.javascriptDialogOpening":
		b.t.Fatalf("the page opened a dialog: %s", m.Params)
	case "Runtime.exceptionThrown":
		b.trouble = append(b.trouble, string(m.Params))
	case "Network.requestWillBeSent":
		var request struct{ Type string }
		must(b.t, json.Unmarshal(m.Params, &request))
		if request.Type != "Document" {
			b.trouble = append(b.trouble, string(m.Params))
		}
	}
	return m
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.calls++
	request := object{"id": b.calls, "method": method}
	if params != nil {
		request["params"] = params
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	encoded, err := json.Marshal(request)
	must(b.t, err)
	_, err = b.out.Write(append(encoded, 0))
	must(b.t, err)
	var m message
	for m.ID != b.calls {
		m = b.receive()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	} else if result != nil {
		must(b.t, json.Unmarshal(m.Result, result))
	}
}

// eval returns the value of an expression, as text.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// click presses the mouse on the first button whose title or id is the given one.
func (b *browser) click(name string) {
	b.t.Helper()
	quoted, err := json.Marshal(name)
	must(b.t, err)
	var x, y float64
	_, err = fmt.Sscan(b.eval(fmt.Sprintf(`((name) => {
		const button = [...document.querySelectorAll("button")].find((b) => b.title === name || b.id === name);
		button.scrollIntoView({block: "nearest"});
		const box = button.getBoundingClientRect();
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2);
	})(%s)`, quoted)), &x, &y)
	must(b.t, err)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", object{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	}
}

func (b *browser) want(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}
