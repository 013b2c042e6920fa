// Package chart draws line charts as SVG.
package chart

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// Figure is panels above one another, which share their x axis and their legend.
type Figure struct {
	Title, X string
	Panels   []Panel
}

// Panel has a y axis of its own, which begins at 0, or at 10 if it is logarithmic.
type Panel struct {
	Y     string
	Log   bool
	Lines []Line
}

// Line is drawn in the colour of its name. A y that is NaN leaves a gap.
type Line struct {
	Name   string
	Points [][2]float64
}

const (
	width, left, right = 860, 60, 200
	top, height, gap   = 60, 190, 56
)

// These colours, by Okabe and Ito, can be told apart with any colour vision.
var colours = []string{"#0072b2", "#e69f00", "#cc79a7", "#d55e00", "#009e73", "#56b4e9", "#000000"}

// SVG returns the drawing.
func (f Figure) SVG() []byte {
	var out strings.Builder
	tall := top + len(f.Panels)*(height+gap)
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`+"\n", width, tall)
	fmt.Fprintf(&out, `<title>%s</title><rect width="%d" height="%d" fill="#fff"/>`+"\n", html.EscapeString(f.Title), width, tall)
	text := func(x, y float64, style, words string) {
		fmt.Fprintf(&out, `<text x="%.0f" y="%.0f"%s>%s</text>`+"\n", x, y, style, html.EscapeString(words))
	}
	const middle = ` text-anchor="middle"`
	text(left, 22, ` font-size="16"`, f.Title)
	text((left+width-right)/2, float64(tall-18), middle, f.X)
	x, colour := newAxis(greatest(0, f.Panels...), false), map[string]string{}
	across := func(v float64) float64 { return left + x.share(v)*(width-left-right) }
	for i, p := range f.Panels {
		y, base := newAxis(greatest(1, p), p.Log), float64(top+i*(height+gap)+height)
		up := func(v float64) float64 { return base - y.share(v)*height }
		text(left, base-height-10, "", p.Y)
		for _, v := range y.ticks {
			fmt.Fprintf(&out, `<path d="M%d %.0fH%d" stroke="#ddd"/>`, left, up(v), width-right)
			text(left-6, up(v)+4, ` text-anchor="end"`, fmt.Sprintf("%.6g", v))
		}
		for _, v := range x.ticks {
			text(across(v), base+16, middle, fmt.Sprintf("%.6g", v))
		}
		for _, l := range p.Lines {
			if n := len(colour); colour[l.Name] == "" {
				colour[l.Name] = colours[n%len(colours)]
				fmt.Fprintf(&out, `<path d="M%d %dh18" stroke="%s" stroke-width="3"/>`, width-right+14, top+20*n, colour[l.Name])
				text(width-right+38, float64(top+20*n+4), "", l.Name)
			}
			fmt.Fprintf(&out, `<path d="%s" fill="none" stroke="%s" stroke-width="1.5"/>`+"\n", l.path(across, up), colour[l.Name])
		}
	}
	return []byte(out.String() + "</svg>\n")
}

func (l Line) path(across, up func(float64) float64) string {
	var out strings.Builder
	pen := 'M'
	for _, p := range l.Points {
		if math.IsNaN(p[1]) {
			pen = 'M'
			continue
		}
		fmt.Fprintf(&out, "%c%.0f %.0f", pen, across(p[0]), up(p[1]))
		pen = 'L'
	}
	return out.String()
}

func greatest(coordinate int, panels ...Panel) float64 {
	most := 1.0
	for _, p := range panels {
		for _, l := range p.Lines {
			for _, point := range l.Points {
				if point[coordinate] > most {
					most = point[coordinate]
				}
			}
		}
	}
	return most
}

type axis struct {
	ticks []float64
	log   bool
}

func newAxis(most float64, log bool) axis {
	a, step := axis{ticks: []float64{0}, log: log}, math.Pow(10, math.Floor(math.Log10(most))-1)
	for _, times := range []float64{2, 2.5, 2, 2} {
		if most/step > 8 {
			step *= times
		}
	}
	if log {
		a.ticks = []float64{10, 100}
	}
	for last := a.ticks[len(a.ticks)-1]; last < most; a.ticks = append(a.ticks, last) {
		if log {
			step = 9 * last
		}
		last += step
	}
	return a
}

// share is how far along the axis v lies.
func (a axis) share(v float64) float64 {
	least, most := a.ticks[0], a.ticks[len(a.ticks)-1]
	if a.log {
		return math.Log(max(v, least)/least) / math.Log(most/least)
	}
	return v / most
}
