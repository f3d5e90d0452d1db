package report

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cutcard/cutcard/shuffle/proof"
)

type trustFile struct {
	// Text has no comments or stray space, so only a change of substance warns the player.
	Text        string   `json:"text"`
	Logs        []string `json:"logs"`
	Witnessed   bool     `json:"witnessed"` // it demands a quorum
	Development bool     `json:"development"`
}

func readTrust(raw []byte) any {
	// A house may announce its key alone.
	if key := strings.Fields(string(raw)); len(key) == 1 && strings.Count(key[0], "+") >= 2 {
		raw = []byte("log " + key[0] + "\nquorum none\n")
	}
	trust, err := proof.ParseTrust(raw)
	if err != nil {
		return cannotRead("", "%v", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return cannotRead("", "%v", err)
	}
	var tidy strings.Builder
	for line := range strings.Lines(string(text)) {
		words := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' })
		if len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			tidy.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	file := trustFile{Text: tidy.String(), Logs: trust.Logs()}
	file.Witnessed = !strings.Contains("\n"+file.Text, "\nquorum none\n")
	for _, key := range file.Logs {
		file.Development = file.Development || strings.HasPrefix(key, proof.DevelopmentPrefix)
	}
	return file
}
