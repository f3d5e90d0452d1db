package export

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Found is the answer to a search.
type Found struct {
	Origin string    `json:"origin"`
	Size   int64     `json:"size"` // of the checkpoint that proves the hands
	Hands  []Listing `json:"hands"`

	UsedIndex bool `json:"used_index"` // then nothing proves that the list is whole, or that an open hand is open
}

// A Listing is one hand. The times are its records'.
type Listing struct {
	Table     string `json:"table"`
	Hand      uint64 `json:"hand"`
	Ref       string `json:"ref,omitempty"`
	FaceDown  bool   `json:"face_down"`
	Outcome   string `json:"outcome"` // or "open"
	Reason    string `json:"reason,omitempty"`
	Committed string `json:"committed"`
	Dealt     string `json:"dealt,omitempty"`
	Closed    string `json:"closed,omitempty"`
	File      string `json:"file,omitempty"`
}

// Find lists the hands that q picks. Unless dir is empty, it also writes their hand files there.
func Find(log *hands.Log, q hands.Query, dir string) (Found, error) {
	found := Found{Origin: log.Checkpoint.Origin, Size: log.Checkpoint.Size}
	search := func(unfinished string) error {
		files := newFiles(log)
		add := func(l Listing, save func(path string) error) (err error) {
			if dir != "" {
				name := fmt.Sprintf("%s.%d.json", url.QueryEscape(l.Table), l.Hand) // some disks refuse a colon
				l.File, err = filepath.Join(dir, name), save(filepath.Join(unfinished, name))
			}
			found.Hands = append(found.Hands, l)
			return err
		}
		return log.Search(q, func(hand proof.Hand) error {
			return add(list(hand), func(path string) error { return files.save(path, hand) })
		}, func(hand hands.FaceDown) error {
			return add(listFaceDown(hand), func(path string) error { return files.saveFaceDown(path, hand) })
		})
	}
	var err error
	if dir == "" {
		err = search("")
	} else {
		err = FillFolder(dir, search)
	}
	found.UsedIndex = log.UsedIndex
	return found, err
}

func listing(commit proof.Step) Listing {
	return Listing{Table: strings.Clone(commit.Table), Hand: commit.Hand, Outcome: "open", Committed: stamp(commit)}
}

func list(hand proof.Hand) Listing {
	l := listing(hand.Commit.Step)
	if hand.Deal != nil {
		l.Dealt = stamp(hand.Deal.Step)
	}
	if r := hand.Reveal; r != nil {
		l.Outcome, l.Reason, l.Closed = string(r.Outcome), r.Reason, stamp(r.Step)
	}
	return l
}

func listFaceDown(hand hands.FaceDown) Listing {
	l := listing(hand.Commit.Step)
	if l.FaceDown, l.Ref = true, hand.Commit.Ref; hand.Deal != nil {
		l.Dealt = stamp(hand.Deal.Step)
	}
	if c := hand.Close; c != nil {
		l.Outcome, l.Reason, l.Closed = string(c.Outcome), c.Reason, stamp(c.Step)
	}
	return l
}

// Print writes the list for a person.
func (f Found) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, l := range f.Hands {
		if i == 0 {
			fmt.Fprintln(table, "TABLE\tHAND\tDEALT\tCLOSED\tOUTCOME\tREF")
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", l.Table, l.Hand, cmp.Or(l.Dealt, "-"), cmp.Or(l.Closed, "-"),
			strings.TrimSpace(l.Outcome+" "+l.Reason), cmp.Or(l.Ref, "-"))
	}
	_ = table.Flush()
	if len(f.Hands) > 0 {
		fmt.Fprintf(w, "Hands found: %d, each proved under the checkpoint of %s with %d records.\n",
			len(f.Hands), f.Origin, f.Size)
	} else {
		fmt.Fprintf(w, "No hand was found in the %d records of %s.\n", f.Size, f.Origin)
		fmt.Fprintln(w, "Tables and refs are case-sensitive, and an archive lacks what came after its last run.")
	}
	if f.UsedIndex {
		fmt.Fprintln(w, "This relied on the archive's index, which nobody signs. "+
			"To prove that nothing is left out, use --no-index.")
	}
	if strings.HasPrefix(f.Origin, proof.DevelopmentPrefix) {
		fmt.Fprintln(w, "Note:", hands.DevelopmentNote)
	}
}
