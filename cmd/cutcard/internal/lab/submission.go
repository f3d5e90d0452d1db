package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// A Submission is everything to send to a lab about one deck or shoe. The
// daemon's own program collects the samples, so they come from the very code
// whose checksum the report gives.
type Submission struct {
	Daemon   string // cutcardd; if empty, the one beside this program or on the PATH
	Config   string // if empty, the daemon's default
	Deck     string
	Decks    int
	Cut      bool // the decks are those of face-down hands
	Shuffles uint64
	RawBytes uint64
}

const (
	seedsFile    = "seeds.bin"
	shufflesFile = "shuffles.txt"
	pageFile     = "report.html"
	jsonFile     = "report.json"
)

// Make collects, tests and reports, into dir. It keeps a sample that fails.
func (s Submission) Make(ctx context.Context, dir string) (report *Report, err error) {
	cards, err := shuffle.Game{Deck: shuffle.Deck(s.Deck), Decks: s.Decks, Layout: shuffle.Shoe}.Unshuffled()
	if err != nil {
		return nil, err
	}
	if s.Shuffles < stats.MinShuffles || s.RawBytes == 0 {
		return nil, fmt.Errorf("a submission needs at least %d shuffles and 1 byte of seeds", stats.MinShuffles)
	}
	if s.Daemon, err = findDaemon(s.Daemon); err != nil {
		return nil, err
	}
	err = export.FillFolder(dir, func(dir string) (err error) {
		report, err = s.fill(ctx, dir, uint64(len(cards)*len("As ")))
		return cmp.Or(err, ctx.Err())
	})
	return report, err
}

func (s Submission) fill(ctx context.Context, dir string, lineSize uint64) (*Report, error) {
	seeds, shuffles := filepath.Join(dir, seedsFile), filepath.Join(dir, shufflesFile)
	seedsNote, err := s.collect(ctx, seeds, s.RawBytes, "raw", "--bytes", fmt.Sprint(s.RawBytes))
	if err != nil {
		return nil, err
	}
	args := []string{"shuffles", "--deck", s.Deck, "--decks", fmt.Sprint(s.Decks), "--count", fmt.Sprint(s.Shuffles)}
	if s.Cut {
		args = append(args, "--cut")
	}
	shufflesNote, err := s.collect(ctx, shuffles, s.Shuffles*lineSize, args...)
	if err != nil {
		return nil, err
	}
	report, err := TestFile(shuffles)
	if err != nil {
		return nil, err
	}
	report.Source, report.Notes = shufflesFile, []string{seedsNote, shufflesNote}
	report.Samples[0].FaceDown = s.Cut
	if report.Checksums, err = Checksums(s.Daemon, seeds); err != nil {
		return nil, err
	}
	if err := report.SaveHTML(filepath.Join(dir, pageFile)); err != nil {
		return nil, err
	}
	if err := export.SaveJSON(filepath.Join(dir, jsonFile), report, 0o666); err != nil {
		return nil, err
	}
	return report, writeSums(dir, seedsFile, shufflesFile, pageFile, jsonFile)
}

func findDaemon(given string) (string, error) {
	if given != "" {
		return exec.LookPath(given)
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), "cutcardd")); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath("cutcardd")
	if err != nil {
		return "", fmt.Errorf("%w; run this on the appliance, or name the program with --cutcardd", err)
	}
	return path, nil
}

// collect returns what the collector said of its entropy sources.
func (s Submission) collect(ctx context.Context, path string, size uint64, args ...string) (note string, err error) {
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	bar := show.NewBar("bytes of " + filepath.Base(path))
	defer bar.End()

	if s.Config != "" {
		args = append(args, "--config="+s.Config)
	}
	var said bytes.Buffer
	collector := exec.CommandContext(ctx, s.Daemon, append([]string{"collect"}, args...)...)
	collector.Stdout, collector.Stderr = io.MultiWriter(file, bar.Counting(int64(size))), &said
	if err := errors.Join(collector.Run(), file.Close()); err != nil {
		return "", fmt.Errorf("cannot collect %s (%w): %s", filepath.Base(path), err, strings.TrimSpace(said.String()))
	}
	return filepath.Base(path) + ": " + strings.TrimSpace(said.String()), nil
}

// writeSums writes the file that `sha256sum -c` reads.
func writeSums(dir string, names ...string) error {
	var text []byte
	for _, name := range names {
		sum, err := checksum(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "%s  %s\n", sum, name)
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), text, 0o666)
}
