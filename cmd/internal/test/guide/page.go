package guide

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A block is one fenced block of a page.
type block struct {
	heading, language, file, text string
}

// A page is a Markdown file, taken apart.
type page struct {
	blocks  []block
	anchors []string
	prose   string
}

var (
	headingLine = regexp.MustCompile(`^#+ (.+)\n`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func parse(markdown string) (p page) {
	var heading string
	var open *block
	for line := range strings.Lines(markdown) {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			language, file, _ := strings.Cut(info, " ")
			open = &block{heading: heading, language: language, file: file}
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			p.prose += line
			if match := headingLine.FindStringSubmatch(line); match != nil {
				heading = match[1]
				words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
				p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
			}
		}
	}
	return p
}

// Anchors returns the names by which links reach a page's headings.
func Anchors(markdown string) []string { return parse(markdown).anchors }

// repository returns the clone's root. Every test that uses this package is in a folder of cmd/internal/test.
func repository() string { return must.Get(filepath.Abs("../../../..")) }

func read(name string) string {
	return string(must.Get(os.ReadFile(filepath.Join(repository(), name))))
}
