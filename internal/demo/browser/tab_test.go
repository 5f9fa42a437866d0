package browser

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/weir-streams/weir/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

//go:embed testdata/helpers.js
var helpers string

// The tests share one Chromium, started by the first that needs it.
var chromium struct {
	once  sync.Once
	ctx   context.Context
	err   error
	close func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.close != nil {
		chromium.close()
	}
}

func browser(t *testing.T) context.Context {
	path := testenv.Program(t, "chromium")
	chromium.once.Do(func() {
		options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
			chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("disable-quic", true), chromedp.Flag("hide-scrollbars", true), chromedp.Flag("disable-lcd-text", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0))
		allocator, closeAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeBrowser := chromedp.NewContext(allocator)
		chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
		chromium.close = func() {
			closeBrowser()
			closeAllocator()
		}
	})
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return chromium.ctx
}

// A screen is how the page is viewed.
type screen struct {
	width, height int64
	motion        bool // without it, no exhibit starts by itself
}

var (
	phone   = screen{width: 375, height: 667}
	desktop = screen{width: 1200, height: 800}
)

func (s screen) withMotion() screen {
	s.motion = true
	return s
}

// A tab is a fresh page, with a server of its own.
type tab struct {
	*testing.T
	ctx    context.Context
	screen screen
	server *server
}

// onBothScreens plays a scene on a phone and on a desktop.
func onBothScreens(t *testing.T, scene func(tab)) {
	t.Parallel()
	t.Run("phone", func(t *testing.T) { on(t, phone, scene) })
	t.Run("desktop", func(t *testing.T) { on(t, desktop, scene) })
}

// on plays a scene in a new tab. The page must not throw, or write to the console.
func on(t *testing.T, s screen, scene func(tab)) {
	t.Parallel()
	ctx, closeTab := chromedp.NewContext(browser(t))
	defer closeTab()
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	p := tab{t, ctx, s, startServer(t)}
	console := chromedp.Console(ctx)
	call(p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: helpers})
	p.do(chromedp.EmulateViewport(s.width, s.height))
	p.colours("light")
	p.do(chromedp.Navigate(p.server.url))
	p.await(`state("#stepper") == "done"`)
	p.setPatience(time.Hour) // so that a busy machine is not taken for a stalled server

	scene(p)

	p.run(`console.log("the end")`)
	for m, err := range console {
		if err == nil && m.Text == "the end" {
			return
		}
		// The browser itself logs each request that a scene made fail.
		expected := strings.HasPrefix(m.Text, "Failed to load resource") && !strings.Contains(m.Text, "404")
		if !expected {
			t.Errorf("console: %v %s %v", m, m.URL, err)
		}
	}
}

func call[P, R any](p tab, command cdp.Command[P, R], params P) R {
	p.Helper()
	result, err := chromedp.Call(p.ctx, command, params)
	if err != nil {
		p.Fatal(err)
	}
	return result
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// eval returns the value of a JavaScript expression as text, after waiting for it if it is a promise.
func (p tab) eval(expression string) string {
	p.Helper()
	script := fmt.Sprintf("Promise.resolve(%s).then(String)", expression)
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return result
}

func (p tab) run(expression string) {
	p.Helper()
	p.eval(expression)
}

// await waits until a condition is true.
func (p tab) await(condition string) {
	p.Helper()
	if p.eval(fmt.Sprintf("eventually(() => %s)", condition)) != "true" {
		p.Fatalf("%s never held; the notices are %q", condition, p.eval(`text(".notice p")`))
	}
}

func (p tab) is(expression, want string) {
	p.Helper()
	if got := p.eval(expression); got != want {
		p.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (p tab) holds(condition string) {
	p.Helper()
	p.is(condition, "true")
}

func (p tab) shows(selector, want string) {
	p.Helper()
	p.is(fmt.Sprintf("text(%q)", selector), want)
}

func (p tab) awaitState(section, state string) {
	p.Helper()
	p.await(fmt.Sprintf("state(%q) == %q", section, state))
}

// scrollTo scrolls no further than it must. Something that lay below ends at the foot of the
// screen, which is the worst place for what follows it.
func (p tab) scrollTo(selector string) {
	p.Helper()
	p.run(fmt.Sprintf(`($(%q).scrollIntoView({block: "nearest"}), settled())`, selector))
}

func (p tab) click(selector string) {
	p.Helper()
	p.scrollTo(selector)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p tab) press(key string, times int) {
	p.Helper()
	p.do(chromedp.KeyEvent(strings.Repeat(key, times)))
}

// setPatience sets how long the page bears a silent server.
func (p tab) setPatience(d time.Duration) {
	p.run(fmt.Sprintf("document.body.dataset.patienceMs = %d", d.Milliseconds()))
}

func (p tab) colours(scheme string) {
	p.Helper()
	motion := "reduce"
	if p.screen.motion {
		motion = "no-preference"
	}
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: motion},
	}})
}

// save keeps a picture under the test's name, if -screenshots asks for them.
func (p tab) save(name string, capture chromedp.Action[[]byte]) {
	p.Helper()
	if *screenshots == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, capture)
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, strings.ReplaceAll(p.Name(), "/", "-")+"-"+name+".png"), png, 0o644)
	}
	if err != nil {
		p.Fatal(err)
	}
}
