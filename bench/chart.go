package main

import (
	"bytes"
	_ "embed"
	"html/template"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// The chart's measures, in pixels.
const (
	chartMargin  = 24
	chartTop     = 88
	panelWidth   = 432
	panelHeading = 14
	panelGap     = 30
	barPitch     = 22
	barLongest   = 210
)

type panel struct {
	X, Y  int
	Title string
	Bars  []bar
}

type bar struct {
	Y           int
	Width       float64
	Side, Class string
	Time        string
}

// chart draws a panel for each workload and one for the cold load, in two columns.
func (r results) chart() ([]byte, error) {
	var panels []panel
	for _, w := range workloads {
		panels = append(panels, r.panel(w, w.title+", per "+w.operation, micros))
		if w.name == "w6" {
			panels = append(panels, r.panel(w, "W6: loading that chat cold", loadMicros))
		}
	}
	y, tallest := chartTop, 0
	for i := range panels {
		panels[i].X, panels[i].Y = chartMargin+i%2*panelWidth, y
		tallest = max(tallest, len(panels[i].Bars))
		if i%2 == 1 || i == len(panels)-1 {
			y, tallest = y+panelHeading+tallest*barPitch+panelGap, 0
		}
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, map[string]any{"Width": chartMargin + 2*panelWidth, "Height": y - 12, "Panels": panels})
	return svg.Bytes(), err
}

// panel scales the bars to the longest. None is thinner than a pixel.
func (r results) panel(w workload, title string, m metric) panel {
	p := panel{Title: title}
	var longest float64
	for _, samples := range r[w.name] {
		longest = max(longest, m.median(samples))
	}
	for i, e := range w.entries {
		value := m.median(r[w.name][e.side])
		class := "own"
		if e.side.isPeer() {
			class = "peer"
		} else if e.side.isFloor() {
			class = "floor"
		}
		p.Bars = append(p.Bars, bar{panelHeading + i*barPitch, max(1, barLongest*value/longest), string(e.side), class, duration(value)})
	}
	return p
}
