package reports

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
)

// A browser has one tab, a mouse and a keyboard.
type browser interface {
	visit(url string, width int) error
	// eval returns the value of an expression, which must be a string.
	eval(expression string) (string, error)
	move(x, y float64) error
	button(down bool) error
	key(name string, down bool) error
	// complaints returns the errors that have reached the console since the last call.
	complaints() (string, error)
}

type chromium struct {
	page   *rod.Page
	errors chan string
}

func startChromium(t testing.TB) browser {
	t.Helper()
	bin, found := launcher.LookPath()
	if !found {
		skipOutsideCI(t, "these tests need chromium on the PATH")
	}
	l := launcher.New().Bin(bin).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	address, err := l.Launch()
	must(t, err)
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	b := rod.New().Context(t.Context()).ControlURL(address).NoDefaultDevice()
	must(t, b.Connect())
	c := &chromium{b.MustPage(), make(chan string, 1000)}
	go c.page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { c.errors <- e.ExceptionDetails.Exception.Description },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Level == proto.LogLogEntryLevelError {
				c.errors <- e.Entry.Text + " " + e.Entry.URL
			}
		},
		func(e *proto.RuntimeConsoleAPICalled) {
			if e.Type == proto.RuntimeConsoleAPICalledTypeError {
				c.errors <- e.Args[0].Value.Str()
			}
		})()
	return c
}

func (c *chromium) visit(url string, width int) error {
	return rod.Try(func() { c.page.MustSetViewport(width, 900, 1, false).MustNavigate(url).MustWaitLoad() })
}

func (c *chromium) eval(expression string) (value string, err error) {
	err = rod.Try(func() { value = c.page.MustEval("() => " + expression).Str() })
	return value, errors.Unwrap(err)
}

func (c *chromium) move(x, y float64) error { return c.page.Mouse.MoveTo(proto.NewPoint(x, y)) }

func (c *chromium) button(down bool) error {
	if down {
		return c.page.Mouse.Down(proto.InputMouseButtonLeft, 1)
	}
	return c.page.Mouse.Up(proto.InputMouseButtonLeft, 1)
}

func (c *chromium) key(name string, down bool) error {
	key := map[string]input.Key{"=": input.Equal, "ArrowLeft": input.ArrowLeft, "Shift": input.ShiftLeft, "Tab": input.Tab}[name]
	if down {
		return c.page.Keyboard.Press(key)
	}
	return c.page.Keyboard.Release(key)
}

func (c *chromium) complaints() (string, error) {
	// Events come in order, so this one shows that no other is on its way.
	const last = "that is all"
	if _, err := c.eval(`console.error("` + last + `")`); err != nil {
		return "", err
	}
	var all []string
	for text := <-c.errors; text != last; text = <-c.errors {
		all = append(all, text)
	}
	return strings.Join(all, "\n"), nil
}

// firefox is driven by Puppeteer, since rod speaks only Chromium's protocol.
type firefox struct {
	calls   *json.Encoder
	answers *json.Decoder
}

type firefoxCall struct {
	Name string  `json:"name"`
	Text string  `json:"text"`
	X    float64 `json:"x"`
	Y    float64 `json:"y"`
	Down bool    `json:"down"`
}

func startFirefox(t testing.TB) browser {
	t.Helper()
	if os.Getenv("CI") == "" {
		t.Skip("Firefox is tried only when CI is set")
	}
	bin, err := exec.LookPath("firefox-esr")
	must(t, err)
	driver := exec.Command("node", "testdata/firefox/drive.mjs", bin)
	driver.Stderr, driver.Env = os.Stderr, append(os.Environ(), "HOME="+t.TempDir())
	in, err := driver.StdinPipe()
	must(t, err)
	out, err := driver.StdoutPipe()
	must(t, err)
	must(t, driver.Start())
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), driver.Wait()); err != nil {
			t.Errorf("driving Firefox needs `npm ci` in testdata/firefox: %v", err)
		}
	})
	return firefox{json.NewEncoder(in), json.NewDecoder(out)}
}

func (f firefox) ask(call firefoxCall) (string, error) {
	var answer struct{ Value, Error string }
	err := errors.Join(f.calls.Encode(call), f.answers.Decode(&answer))
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Value, err
}

func (f firefox) do(call firefoxCall) error {
	_, err := f.ask(call)
	return err
}

func (f firefox) visit(url string, width int) error {
	return f.do(firefoxCall{Name: "visit", Text: url, X: float64(width)})
}

func (f firefox) eval(expression string) (string, error) {
	return f.ask(firefoxCall{Name: "eval", Text: expression})
}

func (f firefox) move(x, y float64) error { return f.do(firefoxCall{Name: "move", X: x, Y: y}) }

func (f firefox) button(down bool) error { return f.do(firefoxCall{Name: "button", Down: down}) }

func (f firefox) key(name string, down bool) error {
	return f.do(firefoxCall{Name: "key", Text: name, Down: down})
}

func (f firefox) complaints() (string, error) { return f.ask(firefoxCall{Name: "complaints"}) }
