package lab

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

//go:embed report.html
var pageText string

// WriteHTML writes the report as one page, which loads and runs nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"fails":   r.Fails,
		"figure":  figure,
		"heatMap": heatMap,
		"listed":  func(tables []proof.TableReport) []proof.TableReport { return tables[:min(len(tables), 5000)] },
		"join":    strings.Join,
		"share":   share,
		"sum":     func(a, b int64) int64 { return a + b },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}

func share(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

type heat struct {
	Cards    []shuffle.Card
	Rows     []heatRow
	Expected float64
	Jokers   int
}

type heatRow struct {
	Position int
	Cells    []heatCell
}

type heatCell struct {
	Card  shuffle.Card
	Count int64
	Shade int // whole standard deviations from the expected count
}

// The scale is fixed, so that an honest sample is pale at any size.
const darkestShade = 5

// heatMap has a row for each position, since a shoe has hundreds.
func heatMap(s Sample) heat {
	chance := 1 / float64(len(s.Cards))
	h := heat{Expected: float64(s.Shuffles) * chance, Rows: make([]heatRow, len(s.Cards)*s.Decks)}
	h.Jokers = s.Jokers
	deviation := math.Sqrt(h.Expected * (1 - chance))
	for _, card := range s.Cards {
		h.Cards = append(h.Cards, card.Card)
		for i, count := range card.Counts {
			shade := max(-darkestShade, min(darkestShade, int((float64(count)-h.Expected)/deviation)))
			h.Rows[i] = heatRow{i + 1, append(h.Rows[i].Cells, heatCell{card.Card, count, shade})}
		}
	}
	return h
}
