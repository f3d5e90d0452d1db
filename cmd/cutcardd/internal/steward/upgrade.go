package steward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/pin"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/tpm"
)

const (
	maxUpgradeSize = 5 << 28 // a whole slot, and the kernel image
	sealedPIN      = "var/lib/cutcard/pin.sealed"
	nextSealedPIN  = sealedPIN + ".next"
	kernelImage    = bootDir + "/EFI/BOOT/BOOTX64.EFI"
	upgradedMark   = "run/cutcard-upgraded"
)

// upgrade installs the image that the box boots next. Until its last step, the box would still boot the running one.
// Without seal, the new image gets the PIN only from a person.
func (s *Steward) upgrade(seal bool) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if _, err := os.Stat(s.path(upgradedMark)); err == nil {
			return errors.New("an upgrade is already installed; reboot first")
		}
		image, err := s.receive(http.MaxBytesReader(w, r.Body, maxUpgradeSize))
		if err != nil {
			return err
		}
		defer image.discard()
		build, err := s.checkUpgrade(image)
		if err != nil {
			return err
		}
		slot, err := s.writeRoot(image)
		if err != nil {
			return err
		}
		if seal {
			if err := s.sealAhead(r.Context(), build); err != nil {
				return err
			}
		}
		if err := s.writeKernel(image, slot); err != nil {
			return err
		}
		_, err = fmt.Fprintf(w, "Installed %s in the slot %s. It starts at the next reboot.\n", build.Name, slot)
		return err
	}
}

func (s *Steward) checkUpgrade(image *signed) (build attest.Build, err error) {
	text, err := fs.ReadFile(image, "build.json")
	if err != nil {
		return build, fmt.Errorf("this is not an image's folder upgrade: %w", err)
	}
	policy, err := attest.Parse[attest.Policy](text)
	if err != nil {
		return build, err
	}
	if len(policy.Builds) != 1 {
		return build, errors.New("its build.json must describe one build")
	}
	// The image's own serial is the time of its commit. The box's is that of the last upgrade's signature.
	for _, dir := range []string{imageDir, stateDir} {
		last, err := readSerial(os.DirFS(s.path(dir)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return build, err
		}
		if image.serial <= last {
			return build, errors.New("this was signed before the running image; to go back, the owner signs it again")
		}
	}
	return policy.Builds[0], attestation.CheckBuild(policy.Builds[0])
}

// writeRoot fills the slot that is not running, and returns its name.
func (s *Steward) writeRoot(image *signed) (string, error) {
	idle, running := "cutcard-b", "cutcard-a"
	slot, err := os.OpenFile(s.path(partitions, idle), os.O_WRONLY|os.O_EXCL, 0)
	if errors.Is(err, syscall.EBUSY) { // dm-verity holds it
		idle, running = running, idle
		slot, err = os.OpenFile(s.path(partitions, idle), os.O_WRONLY|os.O_EXCL, 0)
	}
	if err != nil {
		return "", err
	}
	defer slot.Close()
	// A boot finds its root by the UUID in the first block, so it might take a half-written twin.
	head, err := firstBlock(image, "root.img")
	if err != nil {
		return "", err
	}
	current, err := firstBlock(os.DirFS(s.path(partitions)), running)
	if err != nil {
		return "", err
	}
	if head == current {
		return "", errors.New("the box is running this image already")
	}
	root, err := image.Open("root.img")
	if err != nil {
		return "", err
	}
	defer root.Close()
	_, err = io.Copy(slot, root)
	return idle, errors.Join(err, slot.Sync())
}

func firstBlock(from fs.FS, name string) (block [4096]byte, err error) {
	file, err := from.Open(name)
	if err != nil {
		return block, err
	}
	defer file.Close()
	_, err = io.ReadFull(file, block[:])
	return block, err
}

// sealAhead seals the PIN to the present firmware and another build, once the log says so.
func (s *Steward) sealAhead(ctx context.Context, build attest.Build) error {
	cfg, err := s.config()
	if err != nil {
		return err
	}
	sealed, err := os.ReadFile(s.path(sealedPIN))
	if err != nil {
		return err
	}
	pcrs, err := tpm.SealedPCRs(sealed)
	if err != nil {
		return err
	}
	maps.Copy(pcrs, build.PCRs)
	device := tpm.New(s.TPM)
	defer device.Close()
	secret, err := device.Unseal(sealed)
	if err != nil {
		return err
	}
	defer clear(secret)
	event := admin.Request{Name: build.Name, PCRs: build.PCRs}
	if err := admin.Call(ctx, cfg.Listen.Admin, "upgrade", event, nil); err != nil {
		return fmt.Errorf("an upgrade must be logged, which only a leading daemon can do: %w", err)
	}
	if sealed, err = device.SealTo(secret, pcrs); err != nil {
		return err
	}
	return pin.ReplaceSealed(s.path(nextSealedPIN), sealed, func(string) error { return nil })
}

// writeKernel also keeps a copy under the slot's name, by which a person can boot either slot.
func (s *Steward) writeKernel(image *signed, slot string) error {
	kernel, err := fs.ReadFile(image, "cutcard.efi")
	if err != nil {
		return err
	}
	for _, path := range []string{s.path(bootDir, "EFI", slot+".efi"), s.path(kernelImage)} {
		if err := replace(path, bytes.NewReader(kernel)); err != nil {
			return err
		}
	}
	return errors.Join(write(s.path(upgradedMark), nil, 0o600),
		replace(s.path(stateDir, "serial"), strings.NewReader(fmt.Sprintln(image.serial))))
}

// finishUpgrade drops the old image's seal, once the new image has shown that it can open its own.
func (s *Steward) finishUpgrade() error {
	sealed, err := os.ReadFile(s.path(nextSealedPIN))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	device := tpm.New(s.TPM)
	defer device.Close()
	secret, err := device.Unseal(sealed)
	if err != nil {
		return err
	}
	clear(secret)
	return rename(s.path(nextSealedPIN), s.path(sealedPIN))
}
