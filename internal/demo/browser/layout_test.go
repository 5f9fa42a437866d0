package browser

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestChunksFitAtEverySizeAndStep(t *testing.T) {
	onBothScreens(t, func(p tab) {
		// With no consumer the queue gets as full as it can, and the listener ends with every chunk.
		p.is(`(async () => {
			for (const chunk of $("#chunk").options) for (const mark of $("#mark").options) {
				$("#chunk").value = chunk.value
				choose("#mark", mark.value)
				while (state("#stepper") != "done") await new Promise(next => setTimeout(next))
				for (const tab of $$(".tabs button").slice(0, 2)) {
					tab.click()
					while ($("#forward").ariaDisabled == "false") {
						$("#forward").click()
						const faults = chipFaults(".chunk")
						if (faults) return [chunk.text, mark.text, tab.textContent, text("#call"), faults]
					}
				}
			}
			return ""
		})()`, "")
	})
}

func TestLargeText(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.click("#race .run")
		p.awaitState("#race", "done")
		for _, percent := range []int{100, 120, 130} {
			p.run(fmt.Sprintf(`document.documentElement.style.fontSize = "%d%%"`, percent))
			p.is(`getComputedStyle(document.body).fontSize`, fmt.Sprintf("%gpx", float64(16*percent)/100))
			p.is(`document.documentElement.scrollWidth`, fmt.Sprint(p.screen.width))
			p.holds(`$$("h1, header p").every(e => !overlap(textBox(e), box($(".water"))))`)
			p.holds(`$$("nav a").every(link => box(link).height >= 44 && box(link).width >= 44)`)
			p.is(`chipFaults(".arrival") + chipFaults(".chunk")`, "")
		}
		p.save("130", chromedp.FullScreenshot(100))
	})
}

// With -screenshots, this saves every exhibit at work, and the picture for the docs.
func TestLightAndDark(t *testing.T) {
	onBothScreens(t, func(p tab) {
		if *screenshots != "" {
			p.pose()
		}
		var backgrounds []string
		for _, scheme := range []string{"light", "dark"} {
			p.colours(scheme)
			p.run(`settled()`)
			backgrounds = append(backgrounds, p.eval(`getComputedStyle(document.body).backgroundColor`))
			p.save(scheme, chromedp.FullScreenshot(100))
		}
		if backgrounds[0] == backgrounds[1] {
			p.Errorf("light and dark both have the background %s", backgrounds[0])
		}
	})
}

// pose plays every exhibit, and leaves the dam running.
func (p tab) pose() {
	p.click("#race .run")
	p.awaitState("#race", "done")
	p.scrollTo("#stepper .card")
	p.press(kb.ArrowRight, 6)
	p.click("#picture .run")
	p.await(`painted("#picture .river canvas") > 235`)
	p.server.suspendAfter("")
	p.save("docs", p.aboveTheDam())
	p.server.resume()
	p.click("#dam .run")
	p.await(`text("#plot-sender output").includes("stalled") && state("#picture") == "done"`)
}

func (p tab) aboveTheDam() chromedp.Action[[]byte] {
	return func(ctx context.Context, _ *chromedp.Target) ([]byte, error) {
		height, err := strconv.ParseFloat(p.eval(`$("#dam").offsetTop - 1`), 64)
		if err != nil {
			return nil, err
		}
		shot, err := chromedp.Call(ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{
			Clip: &page.Viewport{Width: float64(p.screen.width), Height: height, Scale: 1}, CaptureBeyondViewport: new(true),
		})
		return shot.Data, err
	}
}
