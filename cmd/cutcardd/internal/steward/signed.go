package steward

import (
	"archive/zip"
	"bufio"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

var errUnsigned = errors.New("the owner has not signed this; make it with sign.sh, and a key that the image names")

// A signed is a zip file that the owner has signed. Its first line is the signature, in hex.
type signed struct {
	*zip.Reader
	file   *os.File
	serial uint64 // when it was signed, so that an older one cannot be sent again
}

// openSigned parses nothing of the zip file until the signature holds.
func (s *Steward) openSigned(path string) (_ *signed, err error) {
	z := new(signed)
	if z.file, err = os.Open(path); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			z.file.Close()
		}
	}()
	buffered := bufio.NewReader(z.file)
	line, _ := buffered.ReadSlice('\n') // without one, no signature holds
	start := int64(len(line))
	signature, _ := hex.DecodeString(strings.TrimSpace(string(line)))
	hash := sha256.New()
	size, err := io.Copy(hash, buffered)
	if err != nil {
		return nil, err
	}
	if err := s.checkSignature(hash.Sum(nil), signature); err != nil {
		return nil, err
	}
	if z.Reader, err = zip.NewReader(io.NewSectionReader(z.file, start, size), size); err != nil {
		return nil, fmt.Errorf("what the owner signed is not a zip file: %w", err)
	}
	z.serial, err = readSerial(z)
	return z, err
}

func (s *Steward) checkSignature(digest, signature []byte) error {
	keys, err := textfile.Read(s.path(imageDir, "owner.pub"), 64<<10)
	if err != nil {
		return err
	}
	for block, rest := pem.Decode(keys); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(*ecdsa.PublicKey)
		if !ok {
			return errors.New("the image's owner.pub holds something other than ECDSA public keys")
		}
		if ecdsa.VerifyASN1(key, digest, signature) {
			return nil
		}
	}
	return errUnsigned
}

func readText(from fs.FS, name string) (string, error) {
	raw, err := fs.ReadFile(from, name)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(raw)
	return string(text), err
}

func readSerial(from fs.FS) (uint64, error) {
	text, err := readText(from, "serial")
	if err != nil {
		return 0, err
	}
	serial, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, errors.New("the file serial must hold a whole number; sign.sh writes it")
	}
	return serial, nil
}

// receive keeps a request's body, if the owner signed it.
func (s *Steward) receive(body io.Reader) (*signed, error) {
	path := s.path(stateDir, "received")
	if err := replace(path, body); err != nil {
		return nil, err
	}
	z, err := s.openSigned(path)
	if err != nil {
		os.Remove(path)
	}
	return z, err
}

// discard also removes the file, unless it has been moved.
func (z *signed) discard() {
	z.file.Close()
	os.Remove(z.file.Name())
}

// replace leaves either the old file or the whole new one.
func replace(path string, content io.Reader) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return rename(draft.Name(), path)
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
