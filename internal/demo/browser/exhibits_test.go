package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// The exhibits while all goes well.

// raceIsDrawnTruly checks a race that is over.
func (p tab) raceIsDrawnTruly() {
	p.Helper()
	p.shows("#race .river .arrival", "One Two Three Four")
	p.shows("#race .checkpoint .arrival", "One Two Three Four")
	p.is(`chipFaults(".arrival")`, "")
	p.holds(`$$(".lane").every(lane => {
		const firstByte = parseFloat(lane.querySelector("output").value.replace("first byte at ", ""))
		return Math.abs(timeOnAxis(lane.querySelector(".arrival")) - firstByte) < 0.05
	})`)
}

func TestRace(t *testing.T) {
	onBothScreens(t, func(p tab) {
		p.server.suspendAfter("\r\nOne\n\r\n") // the river's first chunk
		p.click("#race .run")
		p.await(`text("#race .river .arrival") == "One"`)
		p.shows("#race .checkpoint :is(output, .arrival)", "waiting…")
		p.holds(`inView(".lane, .axis") && $("#race .run").ariaDisabled == "true"`)
		p.server.resume()
		p.awaitState("#race", "done")
		p.raceIsDrawnTruly()
		p.holds(`new Set($$(".checkpoint .arrival").map(timeOnAxis)).size == 1`)
	})
}

func TestPicture(t *testing.T) {
	on(t, phone, func(p tab) {
		p.server.suspendAfter("P6\n") // the start of the river's picture
		p.click("#picture .run")
		p.await(`(rows => rows > 0 && rows < 400)(painted("#picture .river canvas")) && painted("#picture .checkpoint canvas") == 0`)
		p.holds(`inView("#picture canvas")`)
		p.server.resume()
		p.awaitState("#picture", "done")
		p.shows("#picture output", "400 of 400 rows 400 of 400 rows")
		p.holds(`painted("#picture .river canvas") == 400`)
		p.holds(`$("#picture .river canvas").toDataURL() == $("#picture .checkpoint canvas").toDataURL()`)
	})
}

const stepperScene = "#socket output, #queue .chunk, #call, #result"

func TestStepperSteps(t *testing.T) {
	on(t, desktop, func(p tab) {
		p.scrollTo("#stepper .card")
		p.click("#forward")
		p.shows(stepperScene, "being read 1 Push(1) returns true")
		p.press(kb.ArrowRight, 2)
		p.shows(stepperScene, "being read 2 next ")
		p.shows("#consumer .chunk", "1")
		p.press(kb.ArrowLeft, 1)
		p.shows(stepperScene, "not read 1 2 Push(2) returns false")
		p.shows("#state .changed dt", "Items Length Reading")
		p.click("#back")
		p.shows("#call", "Push(1)")
		p.press(kb.ArrowRight, 3)
		p.click("#reset")
		p.shows(stepperScene, "being read NewReadable ")
	})
}

func TestStepperConsumers(t *testing.T) {
	on(t, phone, func(p tab) {
		p.scrollTo("#stepper .card")
		p.click(".tabs button:nth-child(2)")
		p.press(kb.ArrowRight, 12)
		p.shows("#queue .chunk, #consumer .chunk, #call", "1 2 3 4 5 6 7 8 End")

		p.click(".tabs button:nth-child(4)")
		p.press(kb.ArrowRight, 1)
		p.shows(stepperScene, "being read Read returns ErrNotYet")
		p.press(kb.ArrowRight, 5)
		p.shows(stepperScene, "being read 2 Read returns chunk 1")

		p.click(".tabs button:nth-child(1)")
		p.run(`choose("#chunk", 4096)`)
		p.await(`text("#why").includes("of 4 KiB")`)
		p.press(kb.ArrowRight, 6)
		p.shows(stepperScene, "not read 1 2 3 4 wait ")
	})
}

func TestArrowKeysLeaveAnUnseenStepperAlone(t *testing.T) {
	on(t, phone, func(p tab) {
		p.press(kb.ArrowRight, 1)
		p.scrollTo("footer")
		p.press(kb.ArrowRight, 1)
		p.shows("#call", "NewReadable")
	})
}

func TestDamFollowsTheSlider(t *testing.T) {
	on(t, desktop, func(p tab) {
		p.run(`$("#rate").value = 0`)
		p.click("#dam .run")
		p.await(`text("#plot-sender output") == "stalled in Write · 0.0 MiB/s" && parseFloat(text("#plot-queue output")) >= 3.9`)
		p.await(`$("#dam").dataset.backlog > 6 << 20`) // more than the real queue and the socket hold
		p.run(`choose("#rate", 8)`)
		p.await(`$("#dam").dataset.backlog == 0`)
		p.await(`!text("#plot-sender output").includes("stalled") && parseFloat(text("#plot-queue output")) < 3`)
		p.click("#dam .run")
		p.damSaysItStopped("you closed the tap")
	})
}

func TestDoubleClickOpensTheTap(t *testing.T) {
	on(t, desktop, func(p tab) {
		p.scrollTo("#dam")
		p.run(`[1, 2].forEach((detail) => $("#dam .run").dispatchEvent(new MouseEvent("click", {detail})))`)
		p.is(`state("#dam")`, "running")
	})
}

func TestTheSentenceIsInViewAtEveryStep(t *testing.T) {
	on(t, phone, func(p tab) {
		p.scrollTo("#forward")
		p.is(`(() => {
			for (const tab of $$(".tabs button")) for (tab.click(); $("#forward").ariaDisabled == "false";) {
				$("#forward").click()
				if (!inView("#why, #call, #stepper .stage")) return text("#why")
			}
			return ""
		})()`, "")
		p.holds(`inView("#forward")`)
		p.save("stepping", chromedp.CaptureScreenshot())
	})
}

func TestExhibitsStartWhenSeen(t *testing.T) {
	on(t, phone.withMotion(), func(p tab) {
		p.scrollTo(".lane.river")
		p.is(`state("#race")`, "idle") // the other lane is out of sight
		for _, section := range []string{"#race", "#picture", "#dam"} {
			p.scrollTo(section + " .card")
			p.await(`state("` + section + `") != "idle"`)
		}
	})
}

func TestPictureStartedByHandDoesNotStartAgain(t *testing.T) {
	on(t, phone.withMotion(), func(p tab) {
		p.run(`($("#picture .run").click(), scrollTo(0, 0), settled())`)
		p.awaitState("#picture", "done")
		p.run(`(scrollTo(0, 0), settled())`)
		p.scrollTo("#picture .card")
		p.is(`state("#picture")`, "done")
	})
}
