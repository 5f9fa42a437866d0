package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"slices"
)

const (
	chartWidth   = 760
	panelsAcross = 2
	panelWidth   = chartWidth / panelsAcross
	panelsTop    = 70
	barLeft      = 76 // in a panel
	longestBar   = 180
	rowHeight    = 18
	barHeight    = 12
)

// The chart paints its own background: a page's theme need not be the one that the image sees.
const chartStyle = `<style>
text { font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #59636e }
.strong { fill: #1f2328; font-weight: 600 } .title { font-size: 16px } .note { font-size: 11px }
.paper { fill: #fff; stroke: #d1d9e0 }
.weir { fill: #0969da } .peer { fill: #9aa4af }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 } .strong { fill: #f0f6fc }
  .paper { fill: #0d1117; stroke: #3d444d }
  .weir { fill: #58a6ff } .peer { fill: #656c76 }
}
</style>
`

// drawChart returns an SVG with a panel for each race, in which a bar's length is a tool's speed.
func drawChart(races []race, notes ...string) []byte {
	const title = "Speed: a longer bar is faster"
	var c canvas
	c.text("strong title", 20, 32, title)
	y := panelsTop
	for row := range slices.Chunk(races, panelsAcross) {
		tallest := 0
		for i, r := range row {
			c.panel(r, i*panelWidth, y)
			tallest = max(tallest, len(r.entrants))
		}
		y += (tallest + 2) * rowHeight
	}
	for _, note := range notes {
		c.text("note", 20, y, note)
		y += rowHeight
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%s</title>
%s<rect class="paper" x=".5" y=".5" width="%d" height="%d" rx="8"/>
%s</svg>
`, chartWidth, y, title, chartStyle, chartWidth-1, y-1, &c.elements)
}

type canvas struct{ elements bytes.Buffer }

func (c *canvas) text(class string, x, y int, s string) {
	fmt.Fprintf(&c.elements, `<text class="%s" x="%d" y="%d">%s</text>`+"\n", class, x, y, html.EscapeString(s))
}

func (c *canvas) panel(r race, x, y int) {
	fastest := slices.MinFunc(r.entrants, func(a, b entrant) int { return cmp.Compare(a.cost.wall, b.cost.wall) })
	c.text("strong", x+20, y, r.job)
	for _, e := range r.entrants {
		y += rowHeight
		barClass, textClass := "peer", "note"
		if e.tool == "weir" {
			barClass, textClass = "weir", "strong"
		}
		length := max(1, int(longestBar*ratio(fastest.cost.wall, e.cost.wall)))
		label := fmt.Sprintf("%.2f s", e.cost.wall.Seconds())
		if e.cost.peak > 0 {
			label += ", " + e.cost.memory()
		}
		c.text(textClass, x+20, y, e.tool)
		fmt.Fprintf(&c.elements, `<rect class="%s" x="%d" y="%d" width="%d" height="%d" rx="2"/>`+"\n",
			barClass, x+barLeft, y-barHeight+2, length, barHeight)
		c.text(textClass, x+barLeft+length+6, y, label)
	}
}
