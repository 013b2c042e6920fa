package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"testing"
)

func TestNamesStayTextAndMissingPointsLeaveAGap(t *testing.T) {
	const name = `<b> & "c"`
	line := Line{name, [][2]float64{{0, 10}, {1, 100}, {2, math.NaN()}, {3, 1000}, {4, 1}}}
	var svg struct {
		Texts []string `xml:"text"`
		Paths []struct {
			D string `xml:"d,attr"`
		} `xml:"path"`
	}
	if err := xml.Unmarshal(Figure{Title: name, Panels: []Panel{{Log: true, Lines: []Line{line}}}}.SVG(), &svg); err != nil {
		t.Fatal(err)
	}
	if got := svg.Paths[len(svg.Paths)-1].D; got != "M60 250L210 155M510 60L660 250" || !slices.Contains(svg.Texts, name) {
		t.Errorf("the line is %s, and the texts are %q", got, svg.Texts)
	}
}
