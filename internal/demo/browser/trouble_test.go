package browser

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// The exhibits when the server or the reader goes away.

const (
	unreachable = "The server cannot be reached. Run “weir demo” in your terminal, then start again."
	silent      = "The server has gone silent. If “weir demo” is suspended, continue it; if it hangs, restart it."
)

// notifies waits for a section to reach a state, and checks that the reader sees why.
func (p tab) notifies(section, state, message string) {
	p.Helper()
	p.awaitState(section, state)
	p.shows(section+" .notice p", message)
	p.holds(fmt.Sprintf(`inView("%s .notice")`, section))
	p.save(section[1:]+"-"+state, chromedp.CaptureScreenshot())
}

func (p tab) damSaysItStopped(when string) {
	p.Helper()
	p.notifies("#dam", "stopped", "The dam stopped when "+when+". The plots show its last seconds.")
	p.shows("#dam .run, #dam figure output", "Open the tap   ")
}

func (p tab) awaitLiveDam() {
	p.Helper()
	p.await(`state("#dam") == "running" && text("#plot-queue output") != "" && $("#dam .notice").hidden`)
}

// menusNameTheTrace checks the menus against the trace's first step, which names its sizes.
func (p tab) menusNameTheTrace() {
	p.Helper()
	p.is(`text("#why").match(/\d+ KiB/g).join(" ")`, p.eval(`text("#stepper option:checked")`))
}

// chooseSize changes one of the stepper's menus, with it in view.
func (p tab) chooseSize(menu string, bytes int) {
	p.Helper()
	p.scrollTo(menu)
	p.run(fmt.Sprintf("choose(%q, %d)", menu, bytes))
}

func TestStoppedServer(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.server.stop()
		for _, section := range []string{"#race", "#picture"} {
			p.click(section + " .run")
			p.notifies(section, "stopped", unreachable)
			p.shows(section+" output", "did not finish did not finish")
			p.holds(fmt.Sprintf(`inView("%s [data-route]")`, section))
		}
		p.chooseSize("#chunk", 2048)
		p.notifies("#stepper", "stopped", unreachable)
		p.menusNameTheTrace()
		p.holds(`inView("#stepper select")`)
		p.click("#dam .run")
		p.notifies("#dam", "stopped", unreachable)
	})
}

func TestServerStopsUnderTheDam(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.click("#dam .run")
		p.awaitLiveDam()
		p.server.stop()
		p.notifies("#dam", "stopped", unreachable)
		p.shows("#dam figure output", "  ")
	})
}

func TestStalledRaceCanStartAgain(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.setPatience(50 * time.Millisecond)
		p.server.suspendAfter("")
		p.click("#race .run")
		p.notifies("#race", "stalled", silent)
		p.holds(`inView(".lane") && $("#race .run").ariaDisabled == "false"`)
		p.setPatience(time.Hour)
		p.click("#race .run")
		p.is(`state("#race")`, "running")
		p.server.resume()
		p.awaitState("#race", "done")
		p.raceIsDrawnTruly() // with no chip from the first run
	})
}

func TestStalledPicture(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.setPatience(50 * time.Millisecond)
		p.server.suspendAfter("P6\n")
		p.click("#picture .run")
		p.await(`painted("#picture .river canvas") > 0`)
		p.notifies("#picture", "stalled", silent)
		p.is(`$("#picture .run").ariaDisabled`, "false")
	})
}

func TestStalledStepper(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.setPatience(50 * time.Millisecond)
		p.server.suspendAfter("")
		p.chooseSize("#mark", 65536)
		p.notifies("#stepper", "stalled", silent)
		p.menusNameTheTrace()
		p.holds(`inView("#stepper select")`)
		p.server.resume()
		p.awaitState("#stepper", "done")
		p.is(`$("#mark").value`, "65536")
		p.menusNameTheTrace()
	})
}

func TestStalledDam(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.setPatience(200 * time.Millisecond)
		p.click("#dam .run")
		p.awaitLiveDam()
		p.server.suspendAfter("")
		p.await(`state("#dam") == "stalled" && text("#dam figure output") == "  "`)
		p.setPatience(0) // a sample that was on its way must not hide the notice again
		p.notifies("#dam", "stalled", silent)
		p.setPatience(time.Hour)
		p.server.resume()
		p.awaitLiveDam()
	})
}

// This one has the page's own patience, which also makes the race outlast its usual axis.
func TestLateRace(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.do(chromedp.Reload())
		p.server.suspendAfter("\r\nOne\n\r\n")
		p.click("#race .run")
		p.await(`text(".arrival") == "One"`)
		p.notifies("#race", "stalled", silent)
		p.server.resume()
		p.awaitState("#race", "done")
		p.raceIsDrawnTruly()
		p.holds(`timeOnAxis($(".checkpoint .arrival")) > 2.5 && $("#race .notice").hidden`)
		p.save("done", chromedp.CaptureScreenshot())
	})
}

func TestRefusalIsShownAsItIs(t *testing.T) {
	on(t, phone, func(p tab) {
		var refusal []byte
		for refusal == nil {
			response, err := http.Get(p.server.url + "/dam?rate=0")
			if err != nil {
				p.Fatal(err)
			}
			defer response.Body.Close() //nolint:errcheck // only read
			if response.StatusCode != http.StatusOK {
				refusal, _ = io.ReadAll(response.Body) // a short one fails the comparison
			}
		}
		p.click("#dam .run")
		p.notifies("#dam", "stopped", strings.TrimSpace(string(refusal)))
	})
}

func TestDamAfterItsTabWasHidden(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.click("#dam .run")
		p.awaitLiveDam()
		p.run(`void open("about:blank")`)
		p.await(`document.hidden`)
		call(p, page.BringToFront, cdp.Empty{})
		p.await(`!document.hidden`)
		p.damSaysItStopped("this tab was hidden")
		p.click("#dam .notice .again")
		p.awaitLiveDam()
	})
}

func TestDamAfterScrollingAway(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.click("#dam .run")
		p.awaitLiveDam()
		p.scrollTo("nav")
		p.scrollTo("#plot-queue")
		p.damSaysItStopped("you scrolled away")
	})
}

func TestNoticesCanBeDismissedAndKeepTheFocus(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.server.stop()
		p.chooseSize("#chunk", 2048)
		p.notifies("#stepper", "stopped", unreachable)
		if p.screen == phone {
			p.scrollTo("#stepper .stage")
			p.holds(`inView("#stepper .stage")`)
		}
		p.click("#stepper .dismiss")
		p.holds(`$("#stepper .notice").hidden && document.activeElement == $("#forward")`)

		p.click("#dam .run")
		p.notifies("#dam", "stopped", unreachable)
		p.click("#dam .again")
		p.holds(`document.activeElement == $("#dam .run")`)
	})
}

func TestRestoredFromTheBackForwardCache(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.click("#dam .run")
		p.awaitLiveDam()
		p.run(`addEventListener("pageshow", (event) => (window.restored = event.persisted))`)
		p.leaveAndComeBack()
		if p.eval(`window.restored`) != "true" {
			p.Fatalf("the page was loaded afresh: %s", p.eval(`JSON.stringify(performance.getEntriesByType("navigation")[0].notRestoredReasons)`))
		}
		p.awaitState("#dam", "stopped")
		p.shows("#dam .run, #dam figure output", "Open the tap   ")
		p.run(`$("#dam .again").click()`)
		p.awaitLiveDam()
	})
}

// leaveAndComeBack visits another page. A page that is restored fires no load event, so only asking tells.
func (p tab) leaveAndComeBack() {
	p.Helper()
	p.do(chromedp.Navigate("about:blank"))
	p.run(`void setTimeout(() => history.back())`)
	for p.ctx.Err() == nil {
		if path, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.pathname + document.readyState`)); path == "/complete" {
			return
		}
	}
}

func TestBack(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.chooseSize("#chunk", 2048)
		p.chooseSize("#mark", 65536)
		p.run(`choose("#rate", 6)`)
		p.await(`text("#why").includes("64 KiB")`)
		p.run(`addEventListener("unload", () => {})`) // which keeps the page out of the cache
		p.leaveAndComeBack()
		p.awaitState("#stepper", "done")
		p.run(`settled()`)
		p.menusNameTheTrace()
		p.holds(`parseFloat(text("#rate-shown")) == $("#rate").value && state("#dam") != "running"`)
	})
}
