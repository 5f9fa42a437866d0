package browser

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-streams/weir/internal/demo"
	"github.com/weir-streams/weir/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

// helpers are defined in the page, for the checks below.
const helpers = `window.$ = s => document.querySelector(s)
window.text = s => [...document.querySelectorAll(s)].map(e => e.textContent).join(" ")
window.painted = s => {
	const column = new OffscreenCanvas(1, 400).getContext("2d")
	column.drawImage($(s), 0, 0)
	return column.getImageData(0, 0, 1, 400).data.filter((v, i) => i % 4 == 3 && v).length
}
window.choose = (s, value, event) => { $(s).value = value; $(s).dispatchEvent(new Event(event)); return "" }
""`

// A tab is the page, open in headless Chromium.
type tab struct {
	*testing.T
	ctx     context.Context
	console iter.Seq2[chromedp.ConsoleMessage, error]
}

// open loads the page.
func open(t *testing.T) tab {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("hide-scrollbars", true), chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	url := start(t)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	p := tab{t, ctx, chromedp.Console(ctx)}
	p.look("light", 1200)
	p.do(chromedp.Navigate(url))
	p.eval(helpers)
	return p
}

// checkConsole fails the test if the page has written to the console. It cannot be a Cleanup: by
// then the server is stopping, and the browser logs each response that this cuts.
func (p tab) checkConsole() {
	p.eval(`console.log("the end"), ""`)
	for m, err := range p.console {
		if err == nil && m.Text == "the end" {
			return
		}
		p.Errorf("console: %v %s %v", m, m.URL, err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func (p tab) eval(script string) string {
	p.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script))
	if err != nil {
		p.Fatalf("%s: %v", script, err)
	}
	return result
}

func (p tab) await(condition string) {
	p.Helper()
	if _, err := chromedp.Run(p.ctx, chromedp.Poll[chromedp.Void](condition)); err != nil {
		p.Fatalf("%s: %v", condition, err)
	}
}

func (p tab) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p tab) shows(selector, want string) {
	p.Helper()
	if got := p.eval(fmt.Sprintf("text(%q)", selector)); got != want {
		p.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// look sets the colours and the width. Asking for less motion keeps experiments from starting by themselves.
func (p tab) look(scheme string, width int64) {
	p.Helper()
	p.do(chromedp.EmulateViewport(width, 900))
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	if err != nil {
		p.Fatal(err)
	}
}

func (p tab) save(name string) {
	if *screenshots == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o644)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func TestPage(t *testing.T) {
	p := open(t)
	defer p.checkConsole()
	for _, part := range []func(tab){tab.race, tab.stepper, tab.picture, tab.dam, tab.layouts, tab.motion} {
		part(p)
		p.shows(".problem:not(:empty)", "")
	}
}

func (p tab) race() {
	p.click("#race .run")
	p.await(`text("#race .river .arrival span").startsWith("One") && !$("#race .checkpoint .arrival")`)
	p.await(`$("#race .run").ariaDisabled == "false"`)
	p.shows("#race .river .arrival span", "One Two Three Four")
	p.shows("#race .checkpoint .arrival span", "One Two Three Four")
}

func (p tab) picture() {
	p.click("#picture .run")
	p.await(`(rows => rows > 0 && rows < 400)(painted("#picture .river canvas")) && painted("#picture .checkpoint canvas") == 0`)
	p.await(`painted("#picture .river canvas") > 235`)
	p.save("midway")
	p.await(`painted("#picture .river canvas") == 400 && painted("#picture .checkpoint canvas") == 400`)
	if p.eval(`String($("#picture .river canvas").toDataURL() == $("#picture .checkpoint canvas").toDataURL())`) != "true" {
		p.Error("the two pictures differ")
	}
}

func (p tab) stepper() {
	const scene = "#call, #result, #socket output, #queue .chunk"
	p.await(`text("#call") == "NewReadable"`)
	p.click("#forward")
	p.shows(scene, "being read 1 Push(1) returns true")
	p.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight))
	p.shows(scene, "being read 2 next ")
	p.shows("#consumer .chunk", "1")
	p.do(chromedp.KeyEvent(kb.ArrowLeft))
	p.shows(scene, "not read 1 2 Push(2) returns false")
	p.shows("#state .changed dt", "Items Length Reading")
	p.click("#back")
	p.shows("#call", "Push(1)")

	p.click(".tabs button:nth-child(2)")
	p.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 12)))
	p.shows("#queue .chunk, #consumer .chunk, #call", "1 2 3 4 5 6 7 8 End")

	p.click(".tabs button:nth-child(1)")
	p.do(chromedp.KeyEvent(kb.ArrowRight))
	p.eval(`choose("#chunk", 4096, "change")`)
	p.await(`text("#why").includes("of 4 KiB")`)
	p.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 12)))
	p.shows(scene, "not read 1 2 3 4 wait ")

	p.eval(`choose("#chunk", 8192, "change")`)
	p.await(`text("#why").includes("of 8 KiB")`)
	p.click(".tabs button:nth-child(3)")
	p.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 6)))
}

func (p tab) dam() {
	p.click("#dam .run")
	p.await(`text("#plot-sender output").includes("stalled") && parseFloat(text("#plot-queue output")) >= 3.9`)
	p.eval(`choose("#rate", 8, "input")`)
	p.await(`!text("#plot-sender output").includes("stalled") && parseFloat(text("#plot-queue output")) < 2`)
	p.eval(`choose("#rate", 0, "input")`)
	p.await(`text("#plot-sender output") == "stalled in Write · 0.0 MiB/s"`)
	p.click("#dam .run")
	p.await(`text("#dam .run") == "Open the tap"`)
}

func (p tab) layouts() {
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		for _, width := range []int64{1200, 360} {
			p.look(scheme, width)
			if p.eval(`String(document.documentElement.scrollWidth)`) != fmt.Sprint(width) {
				p.Errorf("at a width of %d the page scrolls sideways", width)
			}
			backgrounds[p.eval(`getComputedStyle(document.body).backgroundColor`)] = true
			p.save(fmt.Sprint(scheme, "-", width))
		}
	}
	if len(backgrounds) != 2 {
		p.Errorf("light and dark have the backgrounds %v", backgrounds)
	}
}

// motion is the page as most people get it: an experiment starts when it comes into view.
func (p tab) motion() {
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{}); err != nil {
		p.Fatal(err)
	}
	p.do(chromedp.Reload())
	p.eval(helpers)
	p.eval(`$("#race").scrollIntoView(), ""`)
	p.await(`text("#race .checkpoint .arrival span") == "One Two Three Four" && text("#call") == "NewReadable"`)
	p.click("#forward")
	p.shows("#queue .chunk", "1")
	p.eval(`$("#dam").scrollIntoView(), ""`)
	p.await(`text("#plot-queue output") != ""`)
	p.eval(`scrollTo(0, 0), ""`)
	p.await(`text("#dam .run") == "Open the tap"`)
}

// start serves the tour for the length of the test, and returns its URL.
func start(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- demo.Serve(t.Context(), l) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + l.Addr().String()
}
