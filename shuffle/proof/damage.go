package proof

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/mod/sumdb/note"
)

// ErrDamaged marks signed text that fails its check and shows the marks of an editor, a code page or a chat program.
// That accuses nobody. Damage is looked for only after a check has failed, and is never repaired.
var ErrDamaged = errors.New("it was damaged when it was copied or saved")

func damaged(what, mark string) error {
	return fmt.Errorf("%s %s, so %w; fetch it again, and save it without an editor or a chat program",
		what, mark, ErrDamaged)
}

// receiptDamage returns nil for a receipt that shows no damage.
func (t *Trust) receiptDamage(r Receipt) error {
	head, checkpoint, whole := strings.Cut(r.Proof, "\n\n")
	if !whole {
		return cmp.Or(linesDamage("the proof", r.Proof, unprintable), recordDamage(r.Record))
	}
	err := cmp.Or(recordDamage(r.Record), linesDamage("the proof", head+"\n", unprintable))
	if err != nil || t.signs(checkpoint) {
		return err
	}
	return checkpointDamage(checkpoint)
}

// signs reports whether a trusted key signed this very text. If so it is undamaged, however malformed.
func (t *Trust) signs(text string) bool {
	_, err := note.Open([]byte(text), t.verifiers)
	return err == nil && !strings.Contains(text, "\r") // base64 lets one end a signature line
}

func recordDamage(record string) error { return linesDamage("the record", record, unprintable) }

func checkpointDamage(signed string) error {
	const what = "the checkpoint"
	text, signatures, whole := strings.Cut(signed, "\n\n")
	if !whole {
		return linesDamage(what, signed, unprintable)
	}
	// A witness may have any letters in its name.
	odd := func(r rune) bool { return r != ' ' && (unicode.IsSpace(r) || !unicode.IsGraphic(r)) }
	if err := cmp.Or(linesDamage(what, text+"\n", unprintable), linesDamage(what, signatures, odd)); err != nil {
		return err
	}
	for line := range strings.Lines(signatures) {
		if !strings.HasPrefix(line, "— ") {
			return damaged(what, "has a signature line that does not begin with an em dash and a space")
		}
	}
	return nil
}

// linesDamage looks at text that should be whole lines of words with single spaces, without any odd character.
func linesDamage(what, text string, odd func(rune) bool) error {
	if strings.Contains(text, "\r") {
		return damaged(what, "has a carriage return")
	}
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		switch {
		case strings.ContainsFunc(line, odd):
			return damaged(what, "has a changed dash, space or other character")
		case line == "":
			return damaged(what, "has a blank line too many")
		case line[0] == ' ' || line[len(line)-1] == ' ' || strings.Contains(line, "  "):
			return damaged(what, "has a space too many")
		case !ended:
			return damaged(what, "has lost its last line feed")
		}
	}
	return nil
}

// historyDamage is for a history that has failed. A history may hold any text, so its marks mean nothing alone:
// it is damaged only if the logged history is the same but for them.
func (h *FaceDownHand) historyDamage(history string) error {
	plain := strings.NewReplacer("\r\n", "\n", "\u00a0", " ", "–", "-", "—", "-").Replace(history)
	for _, guess := range []string{history, strings.ReplaceAll(history, "\r\n", "\n"), plain} {
		if h.CheckHistory(strings.TrimRight(guess, "\n")+"\n") == nil ||
			h.CheckHistory(strings.TrimSpace(guess)+"\n") == nil {
			return damaged("the history", "has changed line endings, dashes or spaces")
		}
	}
	return nil
}
