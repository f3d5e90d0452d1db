package archive

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/cli"
)

// A Report is what a whole run did.
type Report struct {
	Copied
	Pruning *Pruned `json:"pruning,omitzero"`
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	fmt.Fprintf(w, "The archive has %d records of %s, of which %d are new.\n", r.Size, r.Origin, r.New)
	if p := r.Pruning; p != nil {
		fmt.Fprintf(w, "The appliance pruned %d records, which makes %d.\n", p.New, p.Pruned)
		if p.Held > 0 {
			fmt.Fprintf(w, "It keeps %d more that are old enough to go: %s.\n", p.Held, cli.Printable(p.HeldBy))
		}
	}
}

const metrics = `# HELP cutcard_archive_last_success_timestamp_seconds When a run last did all that it was asked.
# TYPE cutcard_archive_last_success_timestamp_seconds gauge
cutcard_archive_last_success_timestamp_seconds %d
# HELP cutcard_archive_records Records in the archive.
# TYPE cutcard_archive_records gauge
cutcard_archive_records %d
# HELP cutcard_archive_held_records Records old enough to be pruned, which the daemon keeps.
# TYPE cutcard_archive_held_records gauge
cutcard_archive_held_records %d
`

// SaveMetrics writes a file for the node exporter's textfile collector, which must never see half of one.
func (r Report) SaveMetrics(path string) error {
	var held int64
	if r.Pruning != nil {
		held = r.Pruning.Held
	}
	if err := os.WriteFile(path+".new", fmt.Appendf(nil, metrics, time.Now().Unix(), r.Size, held), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
