package bench_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

// BenchmarkPlot draws latency against load. Each line ends where the appliance
// falls behind.
func BenchmarkPlot(b *testing.B) {
	const most, slowest = 24_000, 1000.0
	x := func(rate float64) float64 { return 70 + 620*rate/most }
	y := func(ms float64) float64 { return 340 - 80*(1+math.Log10(min(ms, slowest))) }
	svg := `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" font-family="sans-serif" font-size="13">` + "\n"
	draw := func(format string, args ...any) { svg += fmt.Sprintf(format, args...) + "\n" }
	draw(`<rect width="720" height="400" fill="white"/>`)
	for ms := 0.1; ms <= slowest; ms *= 10 {
		draw(`<path d="M70 %.0fH690" stroke="#ddd"/><text x="64" y="%.0f" text-anchor="end">%g ms</text>`, y(ms), y(ms)+4, ms)
	}
	for rate := 0.0; rate <= most; rate += 4000 {
		draw(`<path d="M%.0f 20V340" stroke="#eee"/><text x="%.0[1]f" y="358" text-anchor="middle">%.0f</text>`, x(rate), rate)
	}
	draw(`<text x="380" y="384" text-anchor="middle">hands a second offered; solid lines are the median, dashed ones the 99th percentile</text>`)

	a := rig.Dev(b)
	for i, series := range []struct{ name, colour, flags string }{
		{"a request for each hand", "#0b62a4", "--tables 512 --per-call 1"},
		{"32 tables in a request", "#b3500a", "--tables 4096 --per-call 32"},
	} {
		var medians, tails string
		for _, rate := range []float64{500, 1000, 2000, 4000, 6000, 8000, 10_000, 12_000, 14_000, 16_000, 18_000, 20_000, 22_000, most} {
			got := play(b, a, strings.Fields(fmt.Sprint(series.flags, " --hands ", 4*rate, " --rate ", rate))...)
			fmt.Printf("%s at %.0f: %s\n", series.name, rate, describe(got.Latency))
			medians += fmt.Sprintf("%.0f,%.0f ", x(rate), y(got.Latency.P50))
			tails += fmt.Sprintf("%.0f,%.0f ", x(rate), y(got.Latency.P99))
			if got.HandsPerSecond < 0.93*rate {
				break
			}
		}
		draw(`<g fill="none" stroke="%s" stroke-width="2"><polyline points="%s"/><polyline points="%s" stroke-dasharray="5 4"/></g>`, series.colour, medians, tails)
		draw(`<text x="680" y="%d" text-anchor="end" fill="%s">%s</text>`, 306+20*i, series.colour, series.name)
	}
	rig.Check(b, os.WriteFile("../../../../docs/latency.svg", []byte(svg+"</svg>\n"), 0o644))
}
