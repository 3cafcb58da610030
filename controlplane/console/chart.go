package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/controlplane/diagnosis"
)

// A bar has its quota at 100, and room beyond that for a burst. The templates repeat these sizes.
const (
	maxBarLength = 112
	chartHeight  = 60
	// headroom keeps a chart's highest point off its edge.
	headroom = 1.15
)

func barLength(r *diagnosis.Rate) string {
	return fmt.Sprintf("%.1f", min(100*r.Share(), maxBarLength))
}

// chart is a rate through time, in an SVG's units: one across for each step, and down from the top.
type chart struct {
	Line, Area string
	// Quota is empty if there is none.
	Quota string
	Peak  string
}

func chartOf(r *diagnosis.Rate) chart {
	samples, quota, peak := r.History()
	top := headroom * max(slices.Max(samples), quota, 1)
	y := func(value float64) string { return fmt.Sprintf("%.1f", chartHeight*(1-value/top)) }
	var points []string
	for x, sample := range samples {
		points = append(points, fmt.Sprint(x, ",", y(sample)))
	}
	c := chart{Line: strings.Join(points, " "), Peak: peak}
	c.Area = fmt.Sprintf("0,%d %s %d,%d", chartHeight, c.Line, len(samples)-1, chartHeight)
	if quota > 0 {
		c.Quota = y(quota)
	}
	return c
}
