package api

import (
	"bytes"
	"encoding/base64"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// writeSize is how much of a batch's reply goes into one system call.
const writeSize = 96 << 10

// A replyWriter writes a step's reply as the JSON library would, only faster. Tables,
// records and paths have nothing to escape but line feeds. A checkpoint may hold anything.
type replyWriter struct {
	out []byte

	// The proofs of a batch's steps differ only in their first few hashes, so each is encoded once.
	path       tlog.RecordProof
	lines      [64]pathLine
	start      []byte
	checkpoint string
	quoted     []byte // checkpoint, as JSON
}

type pathLine struct {
	hash tlog.Hash
	text []byte
}

var replyWriters = sync.Pool{New: func() any { return new(replyWriter) }}

func newReplyWriter() *replyWriter { return replyWriters.Get().(*replyWriter) }

// reset wipes what was written, which may hold decks.
func (w *replyWriter) reset() {
	clear(w.out)
	w.out = w.out[:0]
}

func (w *replyWriter) release() {
	w.reset()
	replyWriters.Put(w)
}

// step appends a reply, or nothing if it fails.
func (w *replyWriter) step(at hand.Request, result *sequencer.Result) error {
	if result.Err != nil {
		return result.Err
	}
	proven, err := result.Log.Prove(result.Index, w.path)
	if err != nil {
		return err
	}
	if proven.Checkpoint != w.checkpoint {
		quoted, err := jsontext.AppendQuote(nil, proven.Checkpoint)
		if err != nil {
			return err
		}
		w.checkpoint, w.quoted = proven.Checkpoint, proof.ASCIIJSON(quoted)
	}
	b := append(append(append(w.out, `{"table":"`...), at.Table...), `","hand":`...)
	if b, err = result.Members(strconv.AppendUint(b, at.Hand, 10)); err != nil {
		return err
	}
	b = appendLines(append(b, `,"receipt":{"record":"`...), result.Text)
	w.out = append(w.appendProof(append(b, `","proof":"`...), proven), "}}"...)
	return nil
}

func (w *replyWriter) appendProof(b []byte, proven proof.Proof) []byte {
	w.path, w.start = proven.Path, proof.Proof{Index: proven.Index}.Append(w.start[:0])
	b = appendLines(b, w.start[:len(w.start)-1]) // the empty line comes after the path
	for i := range proven.Path {
		line, hash := &w.lines[i], &proven.Path[i]
		if line.text == nil || line.hash != *hash {
			line.hash, line.text = *hash, append(base64.StdEncoding.AppendEncode(line.text[:0], hash[:]), `\n`...)
		}
		b = append(b, line.text...)
	}
	return append(append(b, `\n`...), w.quoted[len(`"`):]...)
}

// writeStep encrypts only on one of the client's cores, so that its connections cannot crowd out the sequencer.
func (c *call) writeStep(w *replyWriter, at hand.Request, result *sequencer.Result) error {
	if result.Envelopes > 0 {
		if c.quota.Cores.Acquire(c.Context(), 1) != nil {
			return errHungUp
		}
		defer c.quota.Cores.Release(1)
	}
	return w.step(at, result)
}

// appendLines takes text that ends in a line feed.
func appendLines(b, text []byte) []byte {
	for line := range bytes.Lines(text) {
		b = append(append(b, line[:len(line)-1]...), `\n`...)
	}
	return b
}

// writeResults writes a batch's reply. There is a step and a result for each op that was not refused.
func (s *Server) writeResults(
	c *call, out io.Writer, refused []error, steps []hand.Step, results []sequencer.Result,
) error {
	w := newReplyWriter()
	defer w.release()
	w.out = append(w.out, `{"results":[`...)
	for i, err := range refused {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if err == nil {
			err, steps, results = c.writeStep(w, steps[0].Where(), &results[0]), steps[1:], results[1:]
		}
		if err != nil {
			text, err := json.Marshal(wire.Reply{Error: s.refusal(c, err)})
			if w.out = append(w.out, proof.ASCIIJSON(text)...); err != nil {
				return err
			}
		}
		if len(w.out) >= writeSize {
			if _, err := out.Write(w.out); err != nil {
				return err
			}
			w.reset()
		}
	}
	w.out = append(w.out, "]}"...)
	_, err := out.Write(w.out)
	return err
}

// replyTo makes a lone step's reply before its status is chosen.
func (c *call) replyTo(at hand.Request, result *sequencer.Result) (any, error) {
	w := newReplyWriter()
	err := c.writeStep(w, at, result)
	if err == nil {
		err = c.hold(max(int64(len(w.out))-opMemory, 0))
	}
	if err != nil {
		w.release()
		return nil, err
	}
	return stream(func(out io.Writer) error {
		defer w.release()
		_, err := out.Write(w.out)
		return err
	}), nil
}
